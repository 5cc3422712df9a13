"""Files: labelling Parquet beside trackintel, and each reader at two sizes. All in CPU seconds.

python -m benchmarks.files [FILE.parquet]    with the columns user, time (epoch milliseconds), lat and lon
"""

import json
import logging
import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import trackintel as ti

import underway
from stream_app.engine.fixes import Fixes
from stream_app.files.reading import read_fixes
from stream_app.simulation import Phone, simulate
from tests.files import samples
from tests.support import UNDERWAY

USUAL_FIXES = 20_000
WRITE: dict[str, Callable[[list[Any]], str | bytes]] = {
    "Parquet": lambda track: samples.parquet([{"time": s * 1000, "lat": lat, "lon": lon} for s, lat, lon in track]),
    "CSV, ISO times": lambda track: samples.table(track=track),
    "CSV, local dates": lambda track: samples.table("{when:%d.%m.%Y %H:%M:%S};{lat};{lon}", "utc;lat;lon", track),
    "GeoLife": lambda track: samples.table("{lat},{lon},0,0,0,{when:%Y-%m-%d,%H:%M:%S}", samples.PLT_HEADER, track),
    "JSON Lines": lambda track: samples.json_lines({"time": s, "lat": lat, "lon": lon} for s, lat, lon in track),
    "GeoJSON": lambda track: json.dumps({"features": [samples.feature(lat, lon, time=s) for s, lat, lon in track]}),
    "OwnTracks": lambda track: samples.rec(samples.owntracks(*fix) for fix in track),
    "Overland": lambda track: json.dumps(samples.overland(track)),
    "Records.json": lambda track: json.dumps({"locations": [samples.google_record(*fix) for fix in track]}, indent=2),
    "Timeline": lambda track: json.dumps(
        {"semanticSegments": [samples.android_path(track[i : i + 50]) for i in range(0, len(track), 50)]}, indent=2
    ),
    "GPX": samples.gpx,
    "FIT": samples.fit,
}


def cpu_s(work: Callable[[], object]) -> float:
    """With that of child processes."""
    before = sum(os.times()[:4])
    work()
    return sum(os.times()[:4]) - before


def rate(work: Callable[[], object], count: int) -> float:
    """Repeats short work, since the clock ticks in hundredths."""
    spent_s, runs = 0.0, 0
    while spent_s < 0.5:
        spent_s, runs = spent_s + cpu_s(work), runs + 1
    return count * runs / spent_s


def with_trackintel(path: Path) -> None:
    """Stays, legs and modes by speed, in one process: more jobs only add CPU time."""
    table = pd.read_parquet(path, columns=["user", "time", "lat", "lon"])
    columns = {
        "user_id": table["user"].factorize()[0],
        "tracked_at": pd.to_datetime(table["time"], unit="ms", utc=True),
    }
    fixes = ti.Positionfixes(columns, geometry=gpd.points_from_xy(table["lon"], table["lat"]), crs=4326)
    fixes, stays = fixes.generate_staypoints(exclude_duplicate_pfs=False)
    fixes.generate_triplegs(stays)[1].predict_transport_mode()


def with_command(path: Path) -> None:
    subprocess.run([UNDERWAY, "label", path], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)


def save(fixes: Fixes, path: Path) -> Path:
    users = np.array([user for user, _ in fixes.tracks])[fixes.rows["track"]]
    pd.DataFrame({"user": users, **{name: fixes.rows[name] for name in ("time", "lat", "lon")}}).to_parquet(path)
    return path


def compare(path: Path, warm_up: Path) -> None:
    count = len(read_fixes([path]))
    print(f"{f'Labelling {count:,} fixes':36}{'fixes per CPU-s':>16}{'ratio':>8}")
    ways = {
        "trackintel": with_trackintel,
        "underway.label": underway.label,
        "underway label, with start-up": with_command,
    }
    rates = []
    for name, way in ways.items():
        way(warm_up)
        rates.append(rate(partial(way, path), count))
        print(f"{name:36}{rates[-1]:16,.0f}{rates[-1] / rates[0]:7.1f}x", flush=True)


def readers(folder: Path) -> None:
    sizes = (USUAL_FIXES, 10 * USUAL_FIXES)
    rows = simulate(1, duration_s=sizes[-1], phone=Phone(interval_s=1)).fixes.rows[["time", "lat", "lon"]].tolist()
    track = [(time // 1000, round(lat, 7), round(lon, 7)) for time, lat, lon in rows]
    print(f"\n{'Fixes read per CPU-s, in a file of':36}" + "".join(f"{size:16,}" for size in sizes))
    for name, write in WRITE.items():
        print(f"{name:36}", end="")
        for size in sizes:
            content, path = write(track[:size]), folder / "track"
            path.write_bytes(content.encode() if isinstance(content, str) else content)
            count = len(read_fixes([path]))
            print(f"{rate(partial(read_fixes, [path]), count):16,.0f}", end="", flush=True)
        print()


def main() -> None:
    logging.disable()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory(prefix="underway-") as name:
        folder = Path(name)

        def crowd(users: int) -> Path:
            fixes = simulate(users, duration_s=86_400, phone=Phone(interval_s=2), stay_s=(400, 3600)).fixes
            return save(fixes, folder / f"{users}.parquet")

        compare(Path(sys.argv[1]) if sys.argv[1:] else crowd(70), crowd(1))
        readers(folder)


if __name__ == "__main__":
    main()
