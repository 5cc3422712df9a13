import csv
import io
import json

import pyarrow.parquet
import pytest
from typer.testing import CliRunner

from offline_training.datasets import load_dataset
from stream_app.cli import build_app
from stream_app.engine.fixes import Fixes
from stream_app.engine.loading import load_model
from stream_app.errors import UnderwayError
from stream_app.files.reading import read_fixes
from stream_app.files.writers import WRITERS, rows
from stream_app.simulation import START_MS, Phone, journey
from stream_app.store.archive import Archive
from stream_app.store.history import History
from stream_app.wire import Correct, Message, encode
from tests.worker.bench import Bench

PLAN = [("walk", 400), ("motorway", 600), ("still", 600)]
TRACKS = [("kim", "watch"), ("kim", "phone"), ("=ann", "")]
FIXES = Fixes.joined(
    [
        journey(
            PLAN * 6,
            user=user,
            device=device,
            start_ms=START_MS + day * 86_400_000,
            phone=Phone(interval_s=5),
            seed=day,
        ).fixes
        for day, (user, device) in enumerate(TRACKS)
    ]
)
FIXES.rows["accuracy_m"] = 12.3


def underway(*arguments):
    return CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)


def process(bench):
    async def scenario():
        await bench.advance(await bench.open())

    bench.run(scenario)


def judge(bench, segments, change=lambda mode: mode):
    records = [Correct(user=one["user"], id=one["id"], mode=change(one["mode"])) for one in segments]
    bench.append(Message("fixes", record.user.encode(), encode(record)) for record in records)
    process(bench)


def expire_fixes(bench, user):
    async def scenario():
        await Archive(await History.open(bench.redis, bench.prefix), bench.prefix).erase(user)

    bench.run(scenario)


@pytest.fixture
def bench(redis, prefix):
    bench = Bench(redis.url, prefix, load_model(None))
    bench.append_ended(FIXES)
    process(bench)
    bench.segments = [event for event in bench.events() if event["type"] == "segment"]
    bench.export = lambda *arguments: underway("export", "--redis", redis.url, "--topic-prefix", prefix, *arguments)
    return bench


def test_every_format_has_the_users_history_with_corrections(bench, tmp_path):
    own = sorted((one for one in bench.segments if one["user"] == "kim"), key=lambda one: (one["device"], one["start"]))
    assert list(map(json.loads, bench.export("kim").stdout.splitlines())) == own
    judge(bench, own[:1], lambda _: "air")
    first = next(csv.DictReader(io.StringIO(bench.export("kim", "--format", "csv").stdout)))
    assert (first["mode"], first["detected_mode"], first["revision"]) == ("air", own[0]["mode"], "2")
    sent = FIXES[FIXES.rows["track"] < 2].by_time()
    for format, (_, _, of_fixes) in WRITERS.items():
        bench.export("kim", "-o", path := tmp_path / f"kim.{format}", "--format", format)
        assert b"kim" in path.read_bytes() and b"=ann" not in path.read_bytes()
        if of_fixes and format != "table":
            bench.export("kim", "--per-fix", "-o", path)
            found = read_fixes([path]).by_time().rows
            assert found["time"].tolist() == sent.rows["time"].tolist(), format
            assert abs(found["lat"] - sent.rows["lat"]).max() < 1e-7
            assert format == "gpx" or (found["accuracy_m"] == sent.rows["accuracy_m"]).all(), format


def test_train_reads_the_labelled_segments(bench, tmp_path):
    with pytest.raises(UnderwayError, match="no segment has been confirmed"):
        bench.export("--labelled", tmp_path / "set")
    chosen = [one for one in bench.segments if one["mode"] in ("walk", "car")][1:]
    judge(bench, chosen, lambda mode: "bus" if mode == "car" else mode)
    bench.export("--labelled", tmp_path / "set")
    assert sorted(pyarrow.parquet.read_table(tmp_path / "set/labels.parquet")["id"].to_pylist()) == sorted(
        one["id"] for one in chosen
    )
    dataset = load_dataset(tmp_path / "set")
    assert dataset.users == ["=ann", "kim"] and set(dataset.labels.mode) == {"walk", "bus"}
    assert len(dataset.fixes) == pytest.approx(sum(one["fix_count"] for one in chosen), rel=0.05)
    trained = underway(
        "train", tmp_path / "set", "--out", tmp_path / "model", "--method", "moisp", "--modes", "walk,bus"
    )
    assert "(walk, bus)" in trained.stdout
    with pytest.raises(UnderwayError, match="name a new folder"):
        bench.export("--labelled", tmp_path / "set")


def test_segments_whose_fixes_have_expired_are_named(bench, tmp_path, caplog):
    judge(bench, [next(one for one in bench.segments if one["user"] == user) for user in ("kim", "=ann")])
    expire_fixes(bench, "kim")
    assert "Wrote 1 segment and" in bench.export("--labelled", tmp_path / "some").stderr
    assert "Left out 1 labelled segment with no fixes left" in caplog.text
    for flags in (["--labelled", tmp_path / "none"], ["--per-fix"]):
        with pytest.raises(UnderwayError, match="--keep-fix-days"):
            bench.export("kim", *flags)
    assert bench.export("kim").stdout


def test_a_failure_leaves_nothing_half_written(bench, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    judge(bench, bench.segments[:1])
    (earlier := tmp_path / "kim.csv").write_text("earlier")
    with pytest.raises(UnderwayError, match="no history of 'kmi'"):
        bench.export("kmi", "-o", earlier)
    monkeypatch.setattr(rows, "with_text_times", fail)
    monkeypatch.setattr(pyarrow.parquet, "write_table", fail)
    for flags in (["kim", "-o", earlier], ["--labelled", tmp_path / "set"]):
        with pytest.raises(UnderwayError, match="No space left"):
            bench.export(*flags)
    assert list(tmp_path.iterdir()) == [earlier] and earlier.read_text() == "earlier"
