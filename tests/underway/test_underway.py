import re
from datetime import UTC, datetime
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import underway
from stream_app.engine.fixes import Fixes
from stream_app.engine.loading import load_model
from stream_app.files.hints import Hints
from stream_app.simulation import Phone, journey
from stream_app.wire import to_wire
from tests.support import events_of
from underway._label import Options

PLAN = [("walk", 400), ("car", 600), ("still", 600), ("bike", 600)]
FIXES = Fixes.joined(
    [journey(PLAN, phone=Phone(interval_s=5), user=user, seed=len(user)).fixes for user in ("kim", "anna")]
)


@pytest.fixture(scope="module")
def events():
    return events_of(load_model(None), FIXES)


@pytest.fixture
def frame():
    columns = {name: FIXES.rows[name] for name in ("lat", "lon", "accuracy_m", "speed_mps", "utc_offset_s")}
    users = [FIXES.tracks[track][0] for track in FIXES.rows["track"]]
    return pd.DataFrame({"user": users, "time": pd.to_datetime(FIXES.rows["time"], unit="ms", utc=True), **columns})


def projected(frame):
    shapes = gpd.GeoSeries.from_xy(frame.pop("lon"), frame.pop("lat"), crs=4326).to_crs(3857)
    return gpd.GeoDataFrame(frame, geometry=shapes)


KINDS = {
    "pandas": (lambda frame: frame.assign(note=[object()] * len(frame)), pd.DataFrame),
    "shuffled": (lambda frame: frame.sample(frac=1, random_state=0), pd.DataFrame),
    "indexed": (lambda frame: frame.astype({"user": "category"}).set_index("time").rename_axis(None), pd.DataFrame),
    "geopandas": (projected, pd.DataFrame),
    "polars": (pl.from_pandas, pl.DataFrame),
    "categorical": (
        lambda frame: pl.from_pandas(frame).cast({"user": pl.Categorical, "time": pl.String}),
        pl.DataFrame,
    ),
    "arrow": (pa.table, pa.Table),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_table_gives_the_engines_segments(frame, events, kind):
    convert, result_type = KINDS[kind]
    result = underway.label(convert(frame))
    assert type(result) is result_type
    found = {(row["id"], row["mode"], row["end"]) for row in pa.table(result).to_pylist()}
    assert found == {(event.id, event.mode, event.end) for event in events if isinstance(event, underway.Segment)}


def test_paths_and_lazy_frames(frame, tmp_path):
    frame.to_parquet(tmp_path / "a.parquet")
    expected = underway.label(pa.table(frame))
    assert underway.label(str(tmp_path / "a.parquet")) == underway.label([tmp_path]) == expected
    assert (
        underway.label(pl.scan_parquet(tmp_path / "a.parquet")).collect()["id"].to_list() == expected["id"].to_pylist()
    )


def test_per_fix_lines_up_with_the_rows_even_unusable_ones(frame):
    clean = underway.label(frame, per_fix=True)
    frame.loc[3, "time"], frame.loc[7, "lat"] = pd.NaT, np.nan
    frame = frame.sample(frac=1, random_state=0)
    result = underway.label(frame, per_fix=True)
    assert result["lon"].equals(frame["lon"])
    assert result.index[result["mode"].isna()].tolist() == [3]
    assert result["mode"][clean["mode"] == "still"].eq("still").all()


def test_messages_name_arguments(frame):
    with pytest.raises(underway.UnderwayError, match="`timezone`"):
        underway.label(frame.assign(time=frame["time"].dt.tz_localize(None)))
    with pytest.raises(underway.UnderwayError, match="`time_column`"):
        underway.label(frame.rename(columns={"time": "when"}))
    with pytest.raises(underway.UnderwayError, match="cannot read"):
        underway.label(42)


def test_every_hint_is_typed():
    assert Hints.__annotations__.items() <= Options.__annotations__.items()


def by_user(events):
    return sorted(events, key=lambda event: event.user, reverse=True)


def test_a_stream_gives_the_same_events_across_a_save_and_restore(events):
    fixes, first, second = list(to_wire(FIXES.by_time())), underway.Labeller(), underway.Labeller()
    found = [event for fix in fixes[:400] for event in first.add(fix)]
    for track in first.tracks:
        second.restore(first.save(*track), *track)
    found += second.add(iter(fixes[400:])) + second.end("kim") + second.end("nobody") + second.end_all()
    assert by_user(found) == events


def test_live_events_and_counts():
    labeller = underway.Labeller(live=True)
    assert any(isinstance(event, underway.Live) for event in labeller.add(to_wire(FIXES)))
    labeller.add({"user": "kim", "time": datetime(2000, 1, 1, tzinfo=UTC), "lat": np.float32(47), "lon": 8})
    assert labeller.filtered["late"] == 1


@pytest.mark.parametrize("change", [{"user": None}, {"lat": "north"}, {"time": datetime(2026, 1, 1)}])
def test_a_malformed_fix_costs_no_other(change):
    labeller, fix = underway.Labeller(), {"user": "kim", "time": 1_790_000_000, "lat": 47, "lon": 8}
    with pytest.raises(underway.UnderwayError, match="not a fix"):
        labeller.add([fix, {**fix, **change}])
    assert labeller.tracks == []


def test_damaged_state_is_refused():
    with pytest.raises(underway.UnderwayError, match="damaged"):
        underway.Labeller().restore(b"\x01nonsense", "kim")


def test_the_examples_in_the_docs(frame, events, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/python.md").read_text()
    monkeypatch.chdir(tmp_path)
    frame.assign(time=frame["time"].map(pd.Timestamp.isoformat)).to_csv("commute.csv", index=False)
    names = {}
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.S)), names)
    assert [event.id for event in by_user(names["events"])] == [event.id for event in events]
    assert len(names["staypoints"]) == 2
    moving = names["segments"].query("mode != 'still'")
    assert names["modal_split"].to_numpy().sum() == pytest.approx(moving["duration_s"].sum())
