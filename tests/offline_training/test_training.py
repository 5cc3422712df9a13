import pytest

from offline_training.datasets import Dataset
from offline_training.training import Trained, Training, train
from stream_app.engine.loading import read_folder
from stream_app.errors import UnderwayError
from tests.engine.drawing import draw
from tests.offline_training.tables import labels_of


@pytest.fixture
def trained(moisp_folder):
    return Trained(*read_folder(moisp_folder))


def test_a_model_replaces_another_whole(trained, tmp_path):
    folder = tmp_path / "models" / "mine"
    trained.save(folder)
    (folder / "notes.txt").touch()
    del trained.files["grid.npz"], trained.manifest.files["grid.npz"]
    trained.save(folder)
    assert read_folder(folder) == trained
    assert sorted(path.name for path in folder.iterdir()) == ["classifier.onnx", "manifest.json", "notes.txt"]


def test_a_failed_write_leaves_the_old_model(trained, tmp_path):
    trained.save(tmp_path / "mine")
    with pytest.raises(UnderwayError, match="cannot write"):
        trained._replace(files={"grid.npz": b"", "no/such/folder": b""}).save(tmp_path / "mine")
    assert read_folder(tmp_path / "mine") == trained
    assert not list(tmp_path.rglob(".*"))


@pytest.mark.parametrize("name", ["classifier.onnx", "manifest.json"])
def test_files_that_are_no_model_are_never_replaced(trained, tmp_path, name):
    (tmp_path / name).write_text('{"name": "mine"}')
    with pytest.raises(UnderwayError, match=name):
        trained.save(tmp_path)
    assert (tmp_path / name).read_text() == '{"name": "mine"}'


def test_a_model_learns_only_the_modes_that_have_labels(crowd):
    manifest, _ = train(crowd, "moisp", Training(modes=("car", "boat", "walk"), classifier="tree"))
    assert manifest.modes == ("car", "walk")
    assert manifest.training_data == crowd.sources


@pytest.mark.parametrize(("second_mode", "cause"), [("run", "two or more of"), ("bus", "labelled segments")])
def test_too_little_data_is_refused(second_mode, cause):
    with pytest.raises(UnderwayError, match=cause):
        train(Dataset(draw((300, 1), (300, 9)), labels_of((0, 300, "walk"), (300, 600, second_mode))), "moisp")
