import pytest

from offline_training.datasets import Dataset
from offline_training.folds import make_folds, read_folds, sharing_groups, splits
from stream_app.engine.fixes import Fixes
from stream_app.errors import UnderwayError
from tests.engine.drawing import draw
from tests.offline_training.tables import labels_of


@pytest.fixture
def dataset():
    """01 and 03 each hold a part of 02's recording. 04 went elsewhere at the same time."""
    shared, own = draw((100, 1)), draw((100, 1), origin=(48, 8))
    parts = {"01": shared[:30], "02": shared, "03": shared[60:], "04": own, "05": draw((50, 1), origin=(49, 8))}
    return Dataset.joined(
        [Dataset(Fixes([(user, "")], part.rows), labels_of((0, 99, "walk"), user=user)) for user, part in parts.items()]
    )


def test_users_who_share_recordings_are_scored_together(dataset):
    assert sharing_groups(dataset) == [["01", "02", "03"], ["04"], ["05"]]
    found = [(seen.users, unseen.users) for seen, unseen in splits(dataset, make_folds(dataset, 2))]
    assert found == [(["04", "05"], ["01", "02", "03"]), (["01", "02", "03"], ["04", "05"])]


def test_one_group_cannot_be_cross_validated(dataset):
    group = dataset.only(["01", "02"])
    with pytest.raises(UnderwayError, match="two or more folds"):
        list(splits(group, make_folds(group)))


def test_folds_are_read_as_a_spreadsheet_saves_them(dataset, tmp_path, caplog):
    (path := tmp_path / "folds.csv").write_text(
        "Fold;User\r\nB;01\r\nB;02\r\nA;03\r\n\r\nA;04\r\nA;05\r\n", "utf-8-sig"
    )
    assert read_folds(path, dataset) == {"01": 1, "02": 1, "03": 0, "04": 0, "05": 0}
    assert "01, 02, 03 share recordings" in caplog.text


@pytest.mark.parametrize(("rows", "cause"), [("1,0\n", "'01' has no fold"), ("01,0\n01,1\n", "'01' is in several")])
def test_every_user_needs_one_fold(dataset, tmp_path, rows, cause):
    (path := tmp_path / "folds.csv").write_text("user,fold\n" + rows)
    with pytest.raises(UnderwayError, match=cause):
        read_folds(path, dataset)
