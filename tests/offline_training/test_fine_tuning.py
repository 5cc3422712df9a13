import json
from dataclasses import replace

import numpy as np
import pytest

from offline_training import fine_tuning
from offline_training.datasets import Dataset
from offline_training.evaluation.scoring import evaluate
from offline_training.fine_tuning import covered, fine_tune, picked, starting_model, usable_labels
from offline_training.methods.sequence import tuning
from offline_training.methods.sequence.learning import Networks
from offline_training.modes import MODES
from offline_training.training import Trained, Training, finished
from stream_app.engine.loading import Manifest, TrainingData, load_model
from stream_app.errors import UnderwayError
from stream_app.simulation import START_MS, ZURICH, Phone, journey
from tests.offline_training.tables import save
from tests.offline_training.test_cli import underway

HOUR_MS = 3_600_000


def racer(trips):
    """Someone who only walks and cycles, and cycles as fast as town traffic."""
    parts = []
    for trip in trips:
        mode, haste = ("walk", 1) if trip % 3 == 2 else ("bike", 2.1)
        recording = journey([(mode, 900)], start_ms=START_MS + 2 * trip * HOUR_MS, phone=Phone(interval_s=5), seed=trip)
        for name, centre in zip(("lat", "lon"), ZURICH, strict=True):
            recording.fixes.rows[name] = centre + haste * (recording.fixes.rows[name] - centre)
        parts.append(Dataset.simulated(recording))
    return replace(Dataset.joined(parts), sources=[TrainingData("racer", "private")])


def recalls(model, dataset):
    confusion = evaluate(model, dataset).total.by_time_s
    return dict(zip(MODES, confusion.diagonal() / confusion.sum(axis=1).clip(1), strict=True))


@pytest.fixture(scope="module")
def start():
    return starting_model("default")


@pytest.fixture(scope="module")
def result(start):
    return fine_tune(start, racer(range(30)))


@pytest.fixture
def hasty(monkeypatch):
    """For tests of what surrounds the learning."""
    monkeypatch.setattr(tuning, "TRAVELLERS", 8)


def test_later_trips_gain_as_the_held_out_ones_foretell(start, result):
    later = racer(range(100, 130))
    before, after = (1 - evaluate(one.model(), later).scores()["accuracy"] for one in (start, result.trained))
    assert before > 0.05
    assert after < 0.8 * before
    assert result.errors[1] < 0.8 * result.errors[0]
    assert not list(result.doubts())


def test_modes_that_the_sample_lacks_are_not_forgotten(start, result, crowd):
    assert result.absent == ["bus", "car", "rail"]
    before, after = recalls(start.model(), crowd), recalls(result.trained.model(), crowd)
    for mode in result.absent:
        assert after[mode] > max(before[mode] - 0.1, 0.5)


def test_the_manifest_keeps_modes_credits_and_origin(start, result, tmp_path):
    result.trained.save(tmp_path)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    assert load_model(tmp_path).modes == MODES
    assert manifest["name"] != start.manifest.name
    assert manifest["parameters"] == start.manifest.parameters
    assert result.trained.manifest.training_data == [TrainingData("racer", "private"), *start.manifest.training_data]
    record = manifest["scores"]["fine_tuning"]
    assert (record["from"], record["segments"], record["after"]) == (start.manifest.name, 30, result.after)


def test_the_seed_decides_the_result(start, hasty):
    first, again, other = (fine_tune(start, racer(range(6)), Training(seed=seed)).trained for seed in (0, 0, 1))
    assert first == again
    assert first.files != other.files


def test_a_models_own_modes_are_kept(start, hasty):
    modes = ("boat", "bike", "walk")
    own = finished(*Networks.of(*start, modes).model("boating"), racer([0]))
    result = fine_tune(own, racer(range(6)))
    assert (result.trained.model().modes, result.absent) == (modes, ["boat"])
    assert "boating has already learned from racer" in "\n".join(result.doubts())


@pytest.mark.parametrize("people", [1, 16])
def test_each_segment_is_scored_once_by_a_model_that_has_not_seen_it(crowd, people):
    sample = crowd.only(crowd.users[:people])
    usable, scored = usable_labels(sample, MODES), []
    for seen, unseen in fine_tuning._splits(sample, usable):
        assert len(seen.fixes) + len(unseen.fixes) == len(sample.fixes)
        assert not covered(seen, unseen.labels).any()
        scored += zip(unseen.labels.user, unseen.labels.start, strict=True)
    assert scored == list(zip(*picked(sample.labels, usable)[:2], strict=True))


def test_one_long_trip_is_split_between_its_segments():
    trip = Dataset.simulated(journey([("walk", 300), ("bus", 600)] * 3))
    assert [len(unseen.labels.user) for _, unseen in fine_tuning._splits(trip, np.arange(6))] == [2, 2, 2]


def test_the_command_reports_and_writes(tmp_path, hasty, caplog):
    said = underway("train", save(racer(range(9)), tmp_path / "data"), "--from", "default", "-o", tmp_path / "model")
    assert "Scores on 9 labelled segments" in said
    assert len(next(line for line in said.splitlines() if line.startswith("accuracy")).split()) == 3
    assert "9 labelled segments are too few" in caplog.text
    assert load_model(tmp_path / "model").modes == MODES


def test_a_worse_model_is_called_so_and_replaces_no_other(start, tmp_path, hasty, monkeypatch, caplog):
    spoilt = Networks.of(*start, MODES[::-1])
    spoilt.modes = MODES
    monkeypatch.setattr(tuning.Tuner, "tuned", lambda *_: finished(*spoilt.model("spoilt"), racer([0])))
    start.save(mine := tmp_path / "mine")
    with pytest.raises(UnderwayError, match="as it was"):
        underway("train", save(racer(range(6)), tmp_path / "data"), "--from", mine, "--out", mine)
    assert "the tuned model is worse" in caplog.text
    assert starting_model(str(mine)) == start


def test_only_segments_with_fixes_and_a_known_mode_count(start):
    sample = racer(range(7))
    labels = sample.labels._replace(mode=np.array(["boat", *sample.labels.mode[1:]]))
    sample = replace(sample, labels=labels, fixes=sample.fixes[sample.fixes.rows["time"] < labels.start[-1]])
    with pytest.raises(UnderwayError, match=r"too little data.* there are 5"):
        fine_tune(start, sample)


def test_a_sample_that_never_moves_is_refused(start, hasty):
    sample = racer(range(6))
    sample.fixes.rows["lat"], sample.fixes.rows["lon"] = ZURICH
    with pytest.raises(UnderwayError, match="in motion"):
        fine_tune(start, sample)


def test_a_model_of_another_method_is_refused(tmp_path):
    Trained(Manifest(name="forest", method="moisp", modes=MODES), {}).save(tmp_path)
    with pytest.raises(UnderwayError, match=r"only sequence models .* is moisp"):
        starting_model(str(tmp_path))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--from default --method endo", "only sequence models"),
        ("--from default --classifier tree", "only sequence models"),
        ("--from default --modes walk,bus", "keeps the model's modes"),
        ("--from nowhere", "no model in nowhere"),
    ],
)
def test_flags_that_do_not_fit_are_refused_before_any_data_is_read(tmp_path, flags, cause):
    with pytest.raises(UnderwayError, match=cause):
        underway("train", "no-data", "--out", tmp_path, *flags.split())
