from dataclasses import replace

import numpy as np
import pytest
import torch

from offline_training.datasets import Dataset
from offline_training.evaluation.scoring import evaluate
from offline_training.methods import sequence
from offline_training.methods.sequence import default as recipe
from offline_training.methods.sequence.learning import Lesson, Networks
from offline_training.methods.sequence.roughening import roughened
from offline_training.modes import MODES
from offline_training.training import Training, train
from stream_app.engine.loading import DEFAULT_MODEL, load_model, read_folder
from stream_app.engine.sequence import WEIGHTS_FILE, Weights
from stream_app.engine.sequence.convolutional import judge
from stream_app.engine.sequence.recurrent import recur
from stream_app.engine.sequence.ticks import FEATURE_COUNT, TICK
from stream_app.errors import UnderwayError
from stream_app.simulation import NASTY, journey

FEATURES = np.random.default_rng(0).normal(0, 0.5, (40, FEATURE_COUNT)).astype("f4")


@pytest.fixture
def networks():
    return Networks.of(*read_folder(DEFAULT_MODEL), MODES)


def test_serving_and_torch_agree_on_the_first_pass(networks):
    segmenter = load_model(None).segmenter
    served = recur(segmenter.network, FEATURES, np.zeros(len(FEATURES), "i4"), np.zeros(2, segmenter.state))
    assert served == pytest.approx(networks.first(torch.tensor(FEATURES[None]))[0][0].detach().numpy(), abs=0.01)


@pytest.mark.parametrize("count", [1, 3, 33])
def test_serving_and_torch_agree_on_the_second_pass_whatever_the_padding(networks, count):
    ticks = np.zeros(len(FEATURES), TICK)
    ticks["end"] = 1000 * np.arange(10, 50)
    served = judge(load_model(None).classifier.network, 1.0, ticks, FEATURES, np.array([0, count]))
    weights_s = torch.arange(10.0, 50) * (torch.arange(40) < count)
    logits = networks.second(torch.tensor(FEATURES[None]), weights_s[None]).detach()
    assert np.log(served) == pytest.approx(logits.log_softmax(1).numpy(), abs=0.01)


def test_a_new_mode_starts_as_its_parent():
    manifest, files = read_folder(DEFAULT_MODEL)
    _, changed = Networks.of(manifest, files, ("tram", "walk", "boat")).model("other")
    before, after = Weights.of(files[WEIGHTS_FILE], 5), Weights.of(changed[WEIGHTS_FILE], 3)
    assert (after.second.verdict[:, :2] == before.second.verdict[:, [4, 0]]).all()
    assert (after.first.heads[:, [0, 1, 3]] == before.first.heads[:, [4, 0, 5]]).all()


def test_it_learns_a_mode_that_the_default_lacks_and_is_repeatable(crowd, monkeypatch):
    monkeypatch.setattr(sequence, "LESSON", Lesson(30, 60, 3e-3))
    renamed = np.where(crowd.labels.mode == "bike", "horse", crowd.labels.mode)
    riders, modes = replace(crowd, labels=crowd.labels._replace(mode=renamed)), ("horse", "walk", "car")
    trained, again = (train(riders.only(riders.users[:11]), "sequence", Training(modes)) for _ in range(2))
    assert trained.files == again.files
    assert evaluate(trained.model(), riders.only(riders.users[11:]), modes=modes).scores()["f1_horse"] > 0.8


def test_labels_that_miss_the_fixes_and_a_classifier_are_refused(crowd):
    late = crowd.labels._replace(start=crowd.labels.start + 10**9, end=crowd.labels.end + 10**9)
    with pytest.raises(UnderwayError, match="no label covers"):
        train(replace(crowd, labels=late), "sequence")
    with pytest.raises(UnderwayError, match="--classifier"):
        train(crowd, "sequence", Training(classifier="forest"))


def test_confidence_falls_when_held_out_labels_disagree(networks, crowd):
    examples = networks.pieces_of(crowd)
    networks.calibrate(examples)
    trusting = networks.parameters.temperature
    examples["mode"][::4] = (examples["mode"][::4] + 1) % len(MODES)
    networks.calibrate(examples)
    assert networks.parameters.temperature > trusting + 0.3


def test_a_rough_copy_is_sparser_and_keeps_repeats():
    dataset = Dataset.simulated(journey([("car", 100_000)], phone=NASTY._replace(repeat_share=0.6)))
    rows = roughened(dataset, np.random.default_rng(0)).fixes.rows
    assert set(rows["time"]) < set(dataset.fixes.rows["time"])
    assert (np.diff(rows["lat"]) == 0).mean() > 0.1


def test_the_recipe_builds_a_model_that_credits_its_data(monkeypatch, crowd, tmp_path):
    monkeypatch.setattr(recipe, "TRAVELLERS", 10)
    monkeypatch.setattr(recipe, "SCHOOLING", Lesson(80, 120, 6e-3))
    monkeypatch.setattr(recipe, "POLISH", Lesson(20, 20, 1e-3))
    monkeypatch.setattr(recipe, "load_dataset", lambda _: crowd.only(crowd.users[:4]))
    recipe.build(tmp_path, tmp_path / "model", ["mobilitynet", "mobilitynet-ref"])
    assert [data.licence for data in read_folder(tmp_path / "model")[0].training_data] == ["MIT", "CC BY 4.0"]
    assert evaluate(load_model(tmp_path / "model"), crowd.only(crowd.users[4:])).scores()["macro_f1"] > 0.5
