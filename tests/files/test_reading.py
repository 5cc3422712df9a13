import gzip
import json
import tracemalloc

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from stream_app.engine.validation import validate
from stream_app.errors import UnderwayError
from stream_app.files import records, sources
from stream_app.files.hints import Hints
from stream_app.files.reading import read_fixes
from tests.files.samples import FILES, FLAT, START_S, TRACK, google_record, gpx, json_lines, points, table


def as_bytes(name):
    return FILES[name].encode() if isinstance(FILES[name], str) else FILES[name]


@pytest.mark.parametrize("name", FILES)
def test_each_format_is_known_by_its_content(read, name):
    assert points(read(FILES[name], name)) == TRACK
    assert points(read(gzip.compress(as_bytes(name)), "no-suffix")) == TRACK


@pytest.mark.parametrize("name", [name for name in FILES if isinstance(FILES[name], str) and "blank" not in name])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_byte_order_marks_and_windows_line_ends(read, name, encoding):
    assert points(read(FILES[name].replace("\n", "\r\n").encode(encoding), name)) == TRACK


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.rec", "a.plt"])
def test_blocks_can_end_anywhere(read, monkeypatch, name):
    monkeypatch.setattr(sources, "BLOCK_CHARACTERS", 70)
    monkeypatch.setattr(records, "BATCH_ROWS", 5)
    assert points(read(FILES[name], name)) == TRACK


@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(list(FILES)),
    st.floats(0, 1),
    st.integers(0, 40),
    st.binary(max_size=4) | st.sampled_from([b'"', b"[", b"null", b"1e999", b"\\ud800", b"\n", b","]),
)
def test_damage_gives_usable_fixes_or_one_clear_line(read, name, where, cut, noise):
    content = as_bytes(name)
    at = int(where * len(content))
    try:
        fixes = read(content[:at] + noise + content[at + cut :], name)
    except UnderwayError as error:
        assert name in str(error)
        assert "\n" not in str(error)
    else:
        assert not validate(fixes.rows).any()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"PK\x03\x04...", "unpack it"),
        (bytes(range(256)), "no format that Underway reads"),
        (gzip.compress(table().encode())[:-20], "gzip is cut off"),
        ("<kml></kml>", "not GPX"),
        (b"PAR1 and no more", "Parquet is cut off"),
        (FILES["a.parquet"].replace(b"14:15:20", b"14:15:\xff0"), "Parquet is cut off or damaged"),
        (FILES["1.1.gpx"][:-50], "XML is cut off"),
        (FILES["a.fit"][:-50], "FIT data is cut off"),
        (FILES["Records.json"][:-50], "JSON is cut off"),
        ('{"locations":' + "[" * 100_000, "nested more than"),
        (json.dumps({"timelineObjects": [{}]}), "use Records.json"),
        ("time,lat,lon\n", "holds no fixes"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_file_without_fixes_says_why(read, content, message):
    with pytest.raises(UnderwayError, match=message):
        read(content)


def test_an_endless_line_is_refused(read, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_CHARACTERS", 100)
    monkeypatch.setattr(sources, "LONGEST_LINE", 1000)
    with pytest.raises(UnderwayError, match="a line is longer"):
        read(table() + "x" * 2000)


def test_brackets_in_text_are_not_nesting(read):
    assert points(read(json.dumps([{**fix, "note": '\\"[{' * 9000} for fix in FLAT]))) == TRACK


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UnderwayError, match=r"gone\.gpx: No such file"):
        read_fixes([tmp_path / "gone.gpx"])


def test_damaged_lines_cost_only_themselves(read, caplog):
    assert points(read('{"time": 17\n' + json_lines(FLAT[:6]) + "{oops\n" + json_lines(FLAT[6:]), "a.jsonl")) == TRACK
    assert "Skipped 2 rows with empty or malformed content" in caplog.text


def test_files_that_name_nobody_are_separate_users(save, tmp_path):
    paths = [save(gpx(), name) for name in ("ann/day.gpx", "bob/day.gpx", "ride.gpx")]
    assert [user for user, _ in read_fixes([tmp_path]).tracks] == [paths[0].as_posix(), paths[1].as_posix(), "ride"]
    assert read_fixes([tmp_path], Hints(user="kim")).tracks == [("kim", "")]


def test_a_folder_passes_over_what_is_not_a_track(save, tmp_path, caplog):
    save(gpx(), "ride.gpx")
    save("time,x,y,z\n1790000000,0.1,0.2,9.8\n", "Accelerometer.csv")
    save(b"\xff\xd8", "photo.jpg")
    save(b"\0\0", "._ride.gpx")
    (tmp_path / "loop").symlink_to(tmp_path)
    assert points(read_fixes([tmp_path, tmp_path / "ride.gpx"])) == TRACK
    assert "Accelerometer.csv: no lat column" in caplog.text
    assert "photo.jpg" in caplog.text


def test_a_damaged_file_in_a_folder_stops_the_run(save, tmp_path):
    save(gpx(), "a.gpx")
    save(gpx()[:-50], "b.gpx")
    with pytest.raises(UnderwayError, match=r"b\.gpx"):
        read_fixes([tmp_path])


def test_a_data_set_gives_only_its_points_and_equals_geolife(save, tmp_path):
    save(FILES["a.plt"], "Data/007/Trajectory/1.plt")
    save("Start Time\tEnd Time\tTransportation Mode\n", "Data/007/labels.txt")
    save("user,start,end,mode\n", "set/labels.csv")
    save(table(), "set/other.csv")
    time, lat, lon = np.array(TRACK).T
    columns = {"user": ["007"] * len(time), "time": time.astype(int) * 1000, "lat": lat, "lon": lon}
    pq.write_table(pa.table(columns), tmp_path / "set/points.parquet")
    original, converted = read_fixes([tmp_path / "Data"]), read_fixes([tmp_path / "set"])
    assert original.tracks == converted.tracks == [("007", "")]
    assert original.rows.tobytes() == converted.rows.tobytes()


def test_an_export_is_not_held_in_memory(save):
    padding = [{"type": "STILL", "note": "x" * 20_000}]
    export = [google_record(START_S + i, 47, 8, activity=padding) for i in range(1500)]
    path = save(json.dumps({"locations": export}), "Records.json")
    tracemalloc.start()
    fixes = read_fixes([path])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(fixes) == 1500
    assert peak < path.stat().st_size / 5
