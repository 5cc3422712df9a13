#!/usr/bin/env bash
# Installs Underway as users do, outside the checkout and without the extra `train`, and runs its commands.
#   scripts/check_wheel.sh         the wheel, built from the source distribution
#   scripts/check_wheel.sh --git   the last commit, through `pip install git+file://...`
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
uv=${UV:-$root/.venv/bin/uv}
python=$root/.venv/bin/python
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH NUMBA_CACHE_DIR "${!UNDERWAY_@}"

if [[ ${1:-} == --git ]]; then
    "$python" -m venv env
    env/bin/pip install --quiet --disable-pip-version-check "git+file://$root"
else
    "$uv" build --quiet --python "$python" --out-dir dist "$root"
    "$uv" venv --quiet --python "$python" env
    "$uv" pip install --quiet --python env/bin/python dist/*.whl
fi

PATH=$work/env/bin:$PATH python -I - "$root/scripts/services.py" <<'PYTHON'
import importlib.util
import pkgutil
import runpy
import subprocess
import sys
from pathlib import Path

import stream_app
import underway
from stream_app.files.writers import WRITERS
from stream_app.simulation import journey
from stream_app.wire import encode, to_wire


def run(*arguments):
    return subprocess.run(["underway", *arguments], stdout=subprocess.PIPE, check=True, timeout=300).stdout


assert Path(stream_app.__file__).is_relative_to(Path.cwd().resolve()), "not the installed package"
assert not importlib.util.find_spec("torch"), "torch came with it"
assert Path(underway.__file__).with_name("py.typed").exists()
for module in pkgutil.walk_packages(stream_app.__path__, "stream_app."):
    importlib.import_module(module.name)  # fails if a dependency is not declared

fixes = journey([("walk", 400), ("car", 900)]).fixes
Path("trip.jsonl").write_bytes(b"\n".join(map(encode, to_wire(fixes))))
events = run("label", "trip.jsonl").splitlines()
assert underway.label("trip.jsonl").num_rows == len(events) - 1 > 0
for format in WRITERS:
    assert b"sim-0001" in run("label", "trip.jsonl", "--format", format), format
print("label: ok")

refusal = subprocess.run(["underway", "train", ".", "--out", "model"], capture_output=True, text=True)
assert refusal.returncode and "[train]" in refusal.stderr and "Traceback" not in refusal.stderr, refusal.stderr
print("train: says what to install")

run("demo", "--check", "--travellers", "3")
print("demo: ok")

services = runpy.run_path(sys.argv[1])
for name in ("kafka", "redis"):
    Path(name).mkdir()
with services["Kafka"](Path("kafka").resolve()) as kafka, services["Redis"](Path("redis").resolve()) as redis:
    broker = ["--broker", kafka.address, "--partitions", "1"]
    run("replay", "trip.jsonl", *broker)
    commands = [["worker", "--redis", redis.url], ["tail", "--from-beginning"]]
    worker, tail = (subprocess.Popen(["timeout", "120", "underway", *c, *broker], stdout=subprocess.PIPE) for c in commands)
    try:
        assert [tail.stdout.readline().strip() for _ in events] == events, "the topic differs from `underway label`"
    finally:
        for process in (worker, tail):
            process.terminate()
            process.wait()
print("worker: ok")
PYTHON
