import numpy as np
import pytest

from offline_training.datasets import GEOLIFE_LICENCE, Dataset, load_dataset, load_datasets, thinned
from offline_training.modes import MODES, parse_modes
from stream_app.engine.fixes import Fixes
from stream_app.errors import UnderwayError
from stream_app.simulation import START_MS
from tests.engine.drawing import draw
from tests.offline_training.tables import labels_of, save


def test_csv_and_parquet_give_the_same_data_set(crowd, tmp_path):
    few = crowd.only(crowd.users[:2])
    for suffix in ("csv", "parquet"):
        loaded = load_dataset(save(few, tmp_path / suffix, suffix))
        assert loaded.users == few.users
        assert loaded.fixes.rows[["time", "lat", "lon"]].tolist() == few.fixes.rows[["time", "lat", "lon"]].tolist()
        assert [column.tolist() for column in loaded.labels] == [column.tolist() for column in few.labels]


def test_geolife_gives_its_labelled_users_and_its_licence(tmp_path):
    for user in ("010", "011"):
        (folder := tmp_path / "Data" / user / "Trajectory").mkdir(parents=True)
        header = "Geolife trajectory\nWGS 84\nAltitude is in Feet\nReserved 3\n0,2,255,My Track,0,0,2,8421376\n0\n"
        (folder / "20080402.plt").write_text(header + "39.9,116.3,0,492,39540.5,2008-04-02,12:00:00\n")
    labels = "Start Time\tEnd Time\tTransportation Mode\n2008/04/02 11:24:21\t2008/04/02 12:50:45\ttaxi\n"
    (tmp_path / "Data/010/labels.txt").write_text(labels)
    dataset = load_dataset(tmp_path)
    assert dataset.fixes.tracks == [("010", "")]
    assert dataset.true_modes("010", dataset.fixes.rows["time"], MODES).tolist() == [MODES.index("car")]
    assert dataset.sources[0].licence == GEOLIFE_LICENCE


def test_users_of_one_name_in_two_data_sets_stay_apart(tmp_path):
    dataset = Dataset(draw((60, 1)), labels_of((0, 60, "walk")))
    folders = [save(dataset, tmp_path / name) for name in ("ours", "theirs")]
    (folders[1] / "LICENSE").write_text("\nCC BY 4.0\n\nYou are free to...")
    both = load_datasets(folders)
    assert both.users == ["1/a", "2/a"]
    assert [(data.name, data.licence) for data in both.sources] == [("ours", "not stated"), ("theirs", "CC BY 4.0")]


def test_labels_of_nobody_are_refused(tmp_path):
    with pytest.raises(UnderwayError, match="the fixes name 'a', the labels 'b'"):
        load_dataset(save(Dataset(draw((60, 1)), labels_of((0, 60, "walk"), user="b")), tmp_path / "data"))


def test_a_time_has_a_true_mode_only_where_the_labels_agree():
    labels = labels_of((0, 20, "car"), (10, 40, "taxi"), (30, 50, "bus"), (60, 70, "boat"))
    dataset, times = Dataset(draw((80, 1)), labels), START_MS + 1000 * np.arange(5, 70, 10)
    assert dataset.true_modes("a", times, ("car", "bus")).tolist() == [0, 0, 0, -1, 1, -1, -1]
    assert dataset.true_modes("a", times, ("car", "taxi", "boat")).tolist() == [0, -1, 1, -1, -1, -1, 2]


def test_tracks_are_sorted_and_keep_the_first_possible_fix_at_each_time():
    fixes = Fixes.of([("a", "")], time=[3, 1, 1, 1, 2], lat=[30, 400, 10, 11, np.nan], lon=8)
    [(_, rows)] = Dataset(fixes, labels_of((0, 1, "walk"))).tracks()
    assert rows["lat"].tolist() == [10, 30]


def test_thinning_keeps_each_tracks_first_fix_in_each_interval():
    fixes = Fixes.of([("a", ""), ("b", "")], track=[0, 0, 0, 1, 0], time=np.array([31, 29, 5, 70, 61]) * 1000)
    assert thinned(fixes, 30).rows[["track", "time"]].tolist() == [(0, 5000), (0, 31_000), (0, 61_000), (1, 70_000)]


def test_modes_are_read_as_people_type_them():
    assert parse_modes(" Walk, BOAT,walk,") == ("walk", "boat")
    for text, cause in (("walk", "two or more"), ("walk,still", "by rule")):
        with pytest.raises(UnderwayError, match=cause):
            parse_modes(text)
