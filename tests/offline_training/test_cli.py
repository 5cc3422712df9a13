import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from offline_training import cli
from stream_app.cli import build_app
from stream_app.errors import UnderwayError
from tests.offline_training.tables import save


@pytest.fixture(scope="module")
def data(crowd, tmp_path_factory):
    return save(crowd, tmp_path_factory.mktemp("data") / "crowd")


def underway(*arguments):
    result = CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_train_and_then_evaluate(data, tmp_path, caplog):
    folder = tmp_path / "model"
    said = underway("train", data, "--out", folder, "--method", "moisp", "--modes", "walk,bus,boat", "--name", "mine")
    assert said == f"Wrote mine (walk, bus) to {folder}\n"
    assert "too few labels to learn boat" in caplog.text

    scores = json.loads(underway("evaluate", data, "--model", folder, "--json", "--report", tmp_path / "report"))
    assert scores["f1_walk"] > 0.8
    assert scores["f1_car"] == 0
    assert "was trained on crowd" in caplog.text
    assert "The model mine, on crowd" in (tmp_path / "report/report.html").read_text()


def test_cross_validation_follows_the_flags(crowd, data, tmp_path):
    (folds := tmp_path / "folds.csv").write_text(
        "user,fold\n" + "".join(f"{user},{user < 'sim-0009'}\n" for user in crowd.users)
    )
    flags = ["--method", "moisp", "--classifier", "tree", "--folds", folds, "--modes", "walk,car", "--thin", 30]
    said = underway("evaluate", data, *flags)
    assert "thinned to 30 s" in said
    assert [line.split()[0] for line in said.splitlines() if line.startswith("f1_")] == ["f1_walk", "f1_car"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train DATA --out new --method magic", "no method 'magic'"),
        ("train DATA --out new --method moisp --classifier magic", "no classifier 'magic'"),
        ("train DATA --out DATA", "no readable model"),
        ("train nowhere --out new", "nowhere is not a folder"),
        ("evaluate DATA --model new --method moisp", "trains its own models"),
        ("evaluate DATA --folds folds.csv", "for cross-validation"),
        ("evaluate DATA --method moisp --folds folds.csv", "folds.csv: No such file"),
        ("evaluate DATA --report DATA/points.parquet", "cannot write"),
        ("reproduce moisp DATA --out new --search", "leave out --search"),
    ],
)
def test_mistakes_are_named(data, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UnderwayError, match=cause):
        underway(*(word.replace("DATA", str(data)) for word in arguments.split()))
    assert not list(tmp_path.iterdir())


def test_without_the_extra_help_works_and_train_says_what_to_install():
    hide = f"import sys; sys.modules.update(dict.fromkeys({(*cli.EXTRA, 'numpy', 'numba')}))"
    command = [sys.executable, "-c", f"{hide}; from stream_app.cli import main; main()", "train"]
    assert "--method" in subprocess.run([*command, "--help"], capture_output=True, text=True, check=True).stdout
    failed = subprocess.run([*command, "data", "--out", "model"], capture_output=True, text=True)
    assert failed.stderr.endswith("pip install '.[train]'\n")
