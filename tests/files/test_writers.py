import csv
import io
import json
from dataclasses import replace

import geopandas
import gpxpy
import numpy as np
import pytest

from stream_app.engine.fixes import Fixes
from stream_app.engine.settings import Settings
from stream_app.errors import UnderwayError
from stream_app.files.labelled import label_fixes
from stream_app.files.writers import WRITERS, rows, writer
from stream_app.files.writers.destination import writing
from stream_app.simulation import journey
from tests.files.samples import points

PLAN = [("walk", 300), ("still", 600), ("walk", 300)]


@pytest.fixture(scope="module")
def labelled(uncutting):
    fixes = Fixes.joined([journey(PLAN, user=user).fixes for user in ("kim", "ann")])
    return label_fixes(uncutting, fixes, Settings())


def written(labelled, format, per_fix=False):
    sink = io.BytesIO()
    writer(format, per_fix)(labelled, sink)
    return sink.getvalue()


def summary(labelled):
    return [(segment.id, segment.user, segment.mode, segment.distance_m) for segment in labelled.segments]


@pytest.mark.parametrize(("format", "load"), [("geojson", geopandas.read_file), ("parquet", geopandas.read_parquet)])
def test_geopandas_reads_the_shapes(labelled, save, format, load):
    frame = load(save(written(labelled, format), f"out.{format}"))
    assert list(frame[["id", "user", "mode", "distance_m"]].itertuples(index=False)) == summary(labelled)
    assert frame.geom_type.tolist() == ["LineString", "Point", "LineString"] * 2
    assert frame.geometry[0].coords[:] == labelled.segments[0].geometry.coordinates
    assert frame.crs.equals("OGC:CRS84", ignore_axis_order=True)
    per_fix = load(save(written(labelled, format, True), f"fixes.{format}"))
    np.testing.assert_allclose(per_fix.geometry.y, labelled.fixes.rows["lat"])


def test_csv_has_the_events_values(labelled):
    found = list(csv.DictReader(io.StringIO(written(labelled, "csv").decode())))
    events = [event for event in json.loads(written(labelled, "json")) if event["type"] == "segment"]
    assert [(r["id"], r["user"], r["mode"], int(r["distance_m"])) for r in found] == summary(labelled)
    assert [(row["start"], row["end"]) for row in found] == [(event["start"], event["end"]) for event in events]
    assert [row["p_walk"] for row in found[:2]] == ["1", ""]


def test_gpx_has_stays_as_waypoints(labelled):
    document = gpxpy.parse(written(labelled, "gpx").decode())
    assert [point.type for point in document.waypoints] == ["still"] * 2
    assert [track.type for track in document.tracks] == ["walk"] * 4
    assert document.tracks[0].get_time_bounds().end_time == labelled.segments[0].end
    assert gpxpy.parse(written(labelled, "gpx", True).decode()).get_points_no() == len(labelled.fixes)


@pytest.mark.parametrize("format", ["csv", "jsonl", "json", "geojson", "parquet"])
def test_fixes_can_be_read_again(labelled, read, monkeypatch, format):
    monkeypatch.setattr(rows, "BATCH_ROWS", 1000)
    fixes = read(written(labelled, format, True))
    assert (fixes.tracks, points(fixes)) == (labelled.fixes.tracks, points(labelled.fixes))


def test_each_fix_has_the_segment_of_its_time(labelled):
    lone = Fixes.of(
        [("kim", ""), ("bob", "")],
        track=[0, 0, 1],
        time=[10**12, 2 * 10**12, labelled.fixes.rows["time"][9]],
        lat=1,
        lon=1,
    )
    widened = replace(labelled, fixes=Fixes.joined([labelled.fixes, lone]))
    found = [json.loads(line) for line in written(widened, "jsonl", True).splitlines()]
    assert [(fix["segment_id"], fix["confidence"]) for fix in found[-3:]] == [(None, None)] * 3
    for fix, time in zip(found[:-3], labelled.fixes.rows["time"] / 1000, strict=True):
        own = [
            s for s in labelled.segments if s.user == fix["user"] and s.start.timestamp() <= time <= s.end.timestamp()
        ]
        assert (fix["segment_id"], fix["mode"]) == (own[-1].id, own[-1].mode)


def test_names_stay_text(uncutting):
    name = "=1+1;@é\x1b[2J</name>"
    labelled = label_fixes(uncutting, journey(PLAN[:1], user=name).fixes, Settings())
    for per_fix in (False, True):
        row = next(csv.DictReader(io.StringIO(written(labelled, "csv", per_fix).decode("utf-8-sig"))))
        assert row["user"] == "'=1+1;'@é\x1b[2J</name>"
        assert b"\x1b" not in written(labelled, "table", per_fix)
        assert gpxpy.parse(written(labelled, "gpx", per_fix).decode()).tracks[0].name == r"=1+1;@é\x1b[2J</name>: walk"


@pytest.mark.parametrize("format", WRITERS)
def test_no_segments_is_no_error(labelled, format):
    assert b"kim" in written(labelled, format)
    assert b"kim" not in written(replace(labelled, events=[], segments=[]), format)


def test_the_page_has_no_form_for_each_fix():
    with pytest.raises(UnderwayError, match="leave out --per-fix"):
        writer("html", True)


def test_a_failed_write_leaves_the_old_file(save, tmp_path):
    out = save("old")
    out.chmod(0o600)
    with pytest.raises(UnderwayError, match="No space"), writing(out) as file:
        file.write(b"half")
        raise OSError(28, "No space left on device")
    assert (list(tmp_path.iterdir()), out.read_text()) == ([out], "old")
    with writing(out) as file:
        file.write(b"new")
    assert (out.read_text(), out.stat().st_mode & 0o777) == ("new", 0o600)
