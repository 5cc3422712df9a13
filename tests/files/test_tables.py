import json
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from stream_app.errors import UnderwayError
from stream_app.files import sources
from tests.files.samples import FLAT, START_S, TRACK, iso, json_lines, points, table

CLEAN = table()
ZURICH = ZoneInfo("Europe/Zurich")
SAME = {
    "usual names": table(header=" Timestamp ,LATITUDE (deg),Lng"),
    "other order and more columns": table("{i},{lon},x,{lat},{iso}", "id,longitude,note,latitude,tracked_at"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": table('{iso},"{lat}","{lon}"').replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "  "),
    "padded and quoted": table('"{iso}", "{lat}", " {lon} "', '"time", "lat", "lon"'),
    "title": "[Export] of time, lat and lon\nsep=,\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n  \n,,\n"),
    "units and totals": CLEAN.replace("lon\n", "lon\nUTC,deg,deg\n") + "Total,565.2,\n",
    "ragged": table("{iso},{lat},{lon},", "time,lat,lon") + "\n",
    "short rows": table(header="time,lat,lon,note"),
    "line breaks in a note": table('{iso},{lat},{lon},"a\n1,2,3\nb"', "time,lat,lon,note"),
    "inches in a note": table('{iso},{lat},{lon},5" tall', "time,lat,lon,note"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "typographic minus": CLEAN.replace(",-", ",\N{MINUS SIGN}"),
    "hemispheres": table("{iso},{lat}° N,{lon}W").replace(",-", ","),
    "hemisphere columns": table("{iso},{lat},N,{lon},W", "time,lat,N/S,lon,E/W").replace(",-", ","),
    "well-known text": table("{iso},POINT ({lon} {lat})", "time,geom"),
    "date and time apart": table("{when:%d.%m.%Y},{when:%H:%M:%S},{lat},{lon}", "Date,Time (UTC),lat,lon"),
    "seconds": table("{s},{lat},{lon}"),
    "milliseconds": table("{s}000,{lat},{lon}"),
    "microseconds": table("{s}000000.0,{lat},{lon}"),
    "nanoseconds": table("{s}000000000,{lat},{lon}"),
    "JSON Lines from a chat": "```json\n" + json_lines({**fix, "data": [1]} for fix in FLAT)[:-1] + ",\n```",
    "JSON in a wrapper": json.dumps({"count": 12, "data": FLAT}),
    "JSON of mixed types": json_lines(
        [{**FLAT[0], "time": START_S, "lat": "47.1", "accuracy": float("nan")}, *FLAT[1:]]
    ),
}


@pytest.mark.parametrize("name", SAME)
@pytest.mark.parametrize("block", [50, 1 << 22])
def test_as_people_save_them(read, monkeypatch, name, block):
    monkeypatch.setattr(sources, "BLOCK_CHARACTERS", block)
    fixes = read(SAME[name])
    assert points(fixes) == TRACK
    assert fixes.tracks == [("track", "")]


def in_zone(pattern, zone=ZURICH, times=None):
    rows = [f"{datetime.fromtimestamp(s, zone):{pattern}};47;8" for s in times or [s for s, _, _ in TRACK]]
    return "\n".join(["time;lat;lon", *rows])


LOCAL = [
    "%Y-%m-%d %H:%M:%S",
    "%Y/%m/%d %H:%M:%S.%f",
    "%d.%m.%Y %H:%M:%S,000",
    "%d.%m.%y %H:%M:%S",
    "%d/%m/%Y %H:%M:%S",
    "%m/%d/%Y %I:%M:%S %p",
    "%d %b %Y %H:%M:%S %Z",
    "%A, %B %d, %Y at %I:%M:%S %p",
    "%Y%m%d%H%M%S",
]


@pytest.mark.parametrize("pattern", LOCAL)
def test_local_times_need_their_zone(read, pattern):
    assert [s for s, _, _ in points(read(in_zone(pattern), timezone="Europe/Zurich"))] == [s for s, _, _ in TRACK]
    assert points(read(in_zone(pattern), timezone="+02:00"))[0][0] == START_S
    with pytest.raises(UnderwayError, match=r"has no time zone.*--timezone"):
        read(in_zone(pattern))


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.integers(700_000_000_000, 4_000_000_000_000),
    st.integers(-48, 56),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S.%f%z", "%d %b %Y %H:%M:%S.%f GMT%z", "%Y%m%dT%H%M%S.%f%z", None]),
)
def test_any_instant_at_any_offset_is_kept_to_the_millisecond(read, time_ms, quarters, pattern):
    content = in_zone(pattern or f"{time_ms / 1000}", timezone(timedelta(minutes=15 * quarters)), [time_ms / 1000])
    assert read(content, timezone="Asia/Tokyo").rows["time"].tolist() == [time_ms]


def test_spreadsheet_days(read):
    days = [(s / 86400 + 25569, lat, lon) for s, lat, lon in TRACK]
    assert points(read(table("{s:.10f},{lat},{lon}", track=days), timezone="UTC")) == TRACK


def test_day_or_month_first(read, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_CHARACTERS", 10)
    doubtful = "time,lat,lon\n01/02/2026 10:00Z,47,8\n"
    assert iso(points(read(doubtful, date_order="dmy"))[0][0]) == "2026-02-01T10:00:00Z"
    assert iso(points(read(doubtful + "01/13/2026 10:00Z,47,8\n"))[0][0]) == "2026-01-02T10:00:00Z"
    assert iso(points(read(doubtful + "13/02/2026 10:00Z,47,8\n"))[0][0]) == "2026-02-01T10:00:00Z"
    with pytest.raises(UnderwayError, match=r"'01/02/2026' can have the day or the month first.*--date-order"):
        read(doubtful)
    with pytest.raises(UnderwayError, match="different orders"):
        read(doubtful + "13/02/2026 10:00Z,47,8\n02/14/2026 10:00Z,47,8\n")
    with pytest.raises(UnderwayError, match="does not have the order mdy"):
        read(doubtful + "13/02/2026 10:00Z,47,8\n", date_order="mdy")


CLOCKS_BACK_S = 1_792_890_000  # 2026-10-25T01:00:00Z


@pytest.mark.parametrize(("first", "last"), [(-90, 90), (-90, -10), (10, 90), (-20, 20)])
def test_the_repeated_hour_goes_by_the_order_of_rows(read, first, last):
    times = [CLOCKS_BACK_S + 60 * minute for minute in range(first, last)]
    assert [s for s, _, _ in points(read(in_zone(LOCAL[0], times=times), timezone="Europe/Zurich"))] == times


def test_a_shuffled_repeated_hour_is_refused(read):
    times = np.random.default_rng(0).permutation(range(CLOCKS_BACK_S - 5400, CLOCKS_BACK_S + 5400, 60)).tolist()
    with pytest.raises(UnderwayError, match="clocks went back on 2026-10-25"):
        read(in_zone(LOCAL[0], times=times), timezone="Europe/Zurich")


BEIJING = [(s, lat, 116.3) for s, lat, _ in TRACK]
MIXED = [(s + i, lat + i, lon) for s, lat, lon in TRACK for i in (0, 1)]


@pytest.mark.parametrize(
    ("content", "message", "hints"),
    [
        (table(header="when,lat,lon"), "no time column among 'when'.*--time-column", {"time_column": "When"}),
        (table(header="time,a,b"), "no lat column.*--lat-column", {"lat_column": "a", "lon_column": "b"}),
        (
            table(header="time,lon,lat", track=BEIJING).replace("lon,lat\n", "Lon,Lat\n"),
            "swapped: use --lat-column 'Lon' --lon-column 'Lat'",
            {"lat_column": "Lon", "lon_column": "Lat"},
        ),
        (table("{i},{lat},{lon},{s}", "time,lat,lon,u"), "no usable times.*'0'.*--time-column", {"time_column": "u"}),
        (table("2026-09-21,{lat},{lon},{s}", "date,lat,lon,u"), "no usable times", {"time_column": "u"}),
        (table("1.79E+12,{lat},{lon},{s}", "time,lat,lon,u"), "no usable times", {"time_column": "u"}),
        (
            table("{s},{lat},{lon},{lat}", "time,lat,lon,who", MIXED),
            "several users.*--user-column",
            {"user_column": "who"},
        ),
    ],
    ids=range(7),
)
def test_the_message_names_the_flag_that_settles_it(read, content, message, hints):
    with pytest.raises(UnderwayError, match=message):
        read(content)
    assert len(read(content, **hints)) == content.count("\n") - 1


@pytest.mark.parametrize(
    ("content", "hints", "message"),
    [
        (CLEAN, {"user_column": "who"}, "no column 'who'"),
        (CLEAN, {"timezone": "Mars/Olympus"}, "unknown time zone"),
        (table("{iso},2683000,1247000", "time,x,y"), {}, "not with degrees"),
        (CLEAN.replace(".", ","), {}, "check the delimiter"),
        (table("{iso},{lat},{lon},1", "time,lat,lon,lat"), {}, "two columns are called 'lat'"),
        (table("{iso},{lat},{lon},Zoë", "time,lat,lon,user").encode("cp1252"), {}, "save the file as UTF-8"),
        (table("{iso},{lat},{lon}," + "x" * 129, "time,lat,lon,user"), {}, "more than 128 characters"),
        (table(header="time,lat,lon,note").replace("-8.202", '-8.202,"open'), {}, "quoting"),
        (json.dumps({"type": "Feature", "geometry": {"type": "LineString"}}), {}, "GeoJSON points"),
    ],
    ids=range(9),
)
def test_refusals(read, content, hints, message):
    with pytest.raises(UnderwayError, match=message):
        read(content, **hints)


def test_skipped_rows_are_counted(read, caplog):
    fixes = read(CLEAN + "soon,47,8\n1790000000,n/a,8\n1790000000,0,0\n1790000000,91,8\n")
    assert points(fixes) == TRACK
    assert caplog.messages[0].startswith("Skipped 3 rows without a usable position")
    assert caplog.messages[1].endswith("track.csv, data row 13)")


def test_names_stay_as_typed_and_equal_ones_join(read):
    rows = [
        f"{name},{device},{START_S},47,8"
        for name, device in [("007", "a"), ("NA", ""), ("Zoë", "1"), (" Zoe\u0308 ", "1")]
    ]
    fixes = read("\n".join(["User ID,Device,time,lat,lon", *rows]))
    assert fixes.tracks == [("007", "a"), ("NA", ""), ("Zoë", "1")]
    assert fixes.rows["track"].tolist() == [0, 1, 2, 2]


def test_names_that_look_alike_stay_apart_with_a_warning(read, caplog):
    fixes = read(f"user,time,lat,lon\nkim,{START_S},47,8\nKim,{START_S},47,8\nTotal,,94,\n")
    assert fixes.tracks == [("kim", ""), ("Kim", "")]
    assert "'kim' and 'Kim' are kept apart" in caplog.text


def test_a_partitioned_folder_names_the_user(read):
    assert read(CLEAN, "user=Zo%C3%AB/part-0.csv").tracks == [("Zoë", "")]


def test_an_id_that_repeats_is_the_user(read):
    assert read(table("van,{iso},{lat},{lon}", "id,time,lat,lon")).tracks == [("van", "")]


def test_units_thousands_and_unknowns(read):
    header = "time;lat;lon;accuracy;Speed (km/h)\n"
    for rows in ("{0};47.1;8;1,200;18\n{0};47.1;8;0;-1", "{0};47,1;8;1.200;18,0\n{0};47,1;8;;"):
        fixes = read(header + rows.format(START_S))
        np.testing.assert_equal(fixes.rows[["accuracy_m", "speed_mps"]].tolist(), [(1200, 5), (np.nan, np.nan)])


def test_degrees_with_minutes_and_seconds(read):
    assert points(read(f"time\tlat\tlon\n{START_S}\t47°30'36\" S\tE 8° 15.0'\n")) == [(START_S, -47.51, 8.25)]
