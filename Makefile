PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python
# Without cached bytecode, each of the many processes that the tests start takes seconds longer.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test setup lint kafka schemas bench chaos default-model

demo: .venv/.compiled
	$(BIN)/underway demo

test: setup
	$(BIN)/pytest

setup: .venv/.developing
	scripts/install.sh redis-server java mvn chromium docker-compose

lint: .venv/.developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

kafka:
	scripts/install.sh java mvn
	$(PYTHON) scripts/services.py

bench: setup
	$(INSTALL) --editable '.[train,dev,bench]'
	$(BIN)/python -m benchmarks.backlog --chart docs/speed.png
	$(BIN)/python -m benchmarks.files
	$(BIN)/python -m benchmarks.memory
	$(BIN)/python -m benchmarks.gateway
	$(BIN)/python -m benchmarks.one_machine
	$(BIN)/python -m benchmarks.live

chaos: setup
	$(BIN)/python -m benchmarks.chaos --faults 100

default-model: .venv/.developing
	$(BIN)/python -m offline_training.methods.sequence.default $(RECORDINGS)

schemas: .venv/.serving
	$(BIN)/python -m scripts.schemas

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/.serving: pyproject.toml | $(BIN)/uv
	$(INSTALL) --compile-bytecode --editable .
	touch $@

.venv/.compiled: .venv/.serving
	scripts/install.sh redis-server
	@echo "Compiling the engine, once"
	$(BIN)/underway demo --check
	touch $@

.venv/.developing: pyproject.toml | $(BIN)/uv
	$(INSTALL) --editable '.[train,dev]'
	touch $@ .venv/.serving
