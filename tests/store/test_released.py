"""What a release stored must open in every later one. Add a release's sample with
`python -m tests.store.test_released VERSION`, and never rewrite an old one.
"""

import base64
import json
import sys
import tempfile
from pathlib import Path

import pytest

from scripts.services import Redis
from stream_app.engine.fixes import Fixes
from stream_app.engine.loading import load_model
from stream_app.store.archive import Archive
from stream_app.store.history import History
from stream_app.store.profiles import Profiles
from stream_app.store.tokens import Tokens
from stream_app.wire import Message, Preferences, encode, to_messages
from tests.engine.drawing import draw
from tests.worker.bench import Bench

SAMPLES = Path(__file__).with_name("released")
FIXES = draw((300, 1.4), (500, 0), (900, 1.4), interval_s=5, noise_m=0.01)
STORED = 260  # of the fixes: well into the second walk


def bench_with_log(url, model):
    bench = Bench(url, "sample", model)
    bench.append([Message("fixes", b"a", encode(Preferences(never=["car"])))])
    bench.append(to_messages(Fixes.joined([FIXES, FIXES.ends()])))
    return bench


@pytest.mark.parametrize("path", sorted(SAMPLES.iterdir()), ids=lambda path: path.stem)
def test_a_release_s_state_opens_whole(path, tmp_path):
    sample = json.loads(path.read_text())

    async def scenario():
        for key, dump in sample["keys"].items():
            await bench.redis.restore(key, 0, base64.b64decode(dump))
        partition, history = await bench.open(), await History.open(bench.redis, "sample")
        assert partition.offset == STORED + 1
        await bench.advance(partition)
        closed = [await history.segment("a", id) for id in sample["segments"]]
        [rest] = [event for event in bench.events() if event["type"] == "segment"]
        assert [*(segment.mode for segment in closed), rest["mode"]] == ["walk", "still", "walk"]
        assert sum(segment.fix_count for segment in closed) + rest["fix_count"] == len(FIXES)
        assert len(await Archive(history, "sample").read("a")) == len(FIXES)
        assert (await Profiles(bench.redis, "sample").of(["a"]))["a"].never == ("car",)
        assert await Tokens(bench.redis, "sample").roles("a") == ["phone"]

    with Redis(tmp_path) as server:
        bench = bench_with_log(server.url, load_model(None))
        bench.run(scenario)


def write_sample(version):
    async def scenario():
        await Tokens(bench.redis, "sample").issue("a", "phone")
        await bench.advance(partition := await bench.open(), STORED)
        partition._worth_saving = lambda _: []  # leaves the last fix in the journal
        await bench.advance(partition, 1)
        keys = {
            key.decode(): base64.b64encode(await bench.redis.dump(key)).decode() for key in await bench.redis.keys()
        }
        segments = [event["id"] for event in bench.events() if event["type"] == "segment"]
        (SAMPLES / f"{version}.json").write_text(json.dumps({"segments": segments, "keys": keys}, indent=1) + "\n")

    with tempfile.TemporaryDirectory() as folder, Redis(Path(folder)) as server:
        bench = bench_with_log(server.url, load_model(None))
        bench.run(scenario)


if __name__ == "__main__":
    write_sample(sys.argv[1])
