import gzip
import json
import os
import pty
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from stream_app.cli import build_app
from stream_app.engine.loading import load_model
from stream_app.errors import UnderwayError
from stream_app.simulation import journey
from stream_app.wire import encode, to_wire
from tests.files.samples import gpx
from tests.support import UNDERWAY, events_of

TRIP = journey([("walk", 300), ("car", 600), ("still", 600)], user="kim").fixes


@pytest.fixture
def track(tmp_path):
    path = tmp_path / "track.jsonl"
    path.write_bytes(b"\n".join(map(encode, to_wire(TRIP))))
    return path


def label(*arguments):
    return CliRunner().invoke(build_app(), ["label", *map(str, arguments)], catch_exceptions=False)


def test_a_pipe_gets_the_events_of_the_topic_and_counts_go_to_standard_error(track):
    sent = track.read_bytes()
    piped = gzip.compress(sent + b"\n" + sent.splitlines()[5] + b'\n{"user":"kim","lat":1,"lon":2}')
    done = subprocess.run([UNDERWAY, "label", "-"], input=piped, capture_output=True, check=True)
    assert done.stdout.splitlines() == [encode(event) for event in events_of(load_model(None), TRIP)]
    assert b"Skipped 1 row without a usable time (first in standard input" in done.stderr
    assert b"Filtered 1 fix: the track has another fix" in done.stderr


def test_a_terminal_gets_a_table_and_gpx_needs_no_arrow(tmp_path):
    (tmp_path / "ride.gpx").write_text(gpx())
    ours, theirs = pty.openpty()
    command = [sys.executable, "-X", "importtime", UNDERWAY, "label", tmp_path / "ride.gpx"]
    imports = subprocess.run(command, stdout=theirs, stderr=subprocess.PIPE, check=True).stderr
    assert os.read(ours, 4096).startswith(b"ride\r\n  start (UTC)")
    assert b"lxml" in imports
    assert b"pyarrow" not in imports


def test_help_has_examples_and_loads_nothing_heavy():
    done = subprocess.run([sys.executable, "-X", "importtime", UNDERWAY, "label", "--help"], capture_output=True)
    assert b"  underway label ride.gpx\n" in done.stdout
    assert b"numpy" not in done.stderr


def test_the_extension_sets_the_format(track, tmp_path):
    assert "wrote" in label(track, "-o", tmp_path / "out.GeoJSON", "--per-fix").stderr
    assert len(json.loads((tmp_path / "out.GeoJSON").read_text())["features"]) == len(TRIP)
    with pytest.raises(UnderwayError, match="shows no format"):
        label(track, "-o", tmp_path / "out.xlsx")


def test_an_input_is_never_overwritten(track, tmp_path):
    before = track.read_bytes()
    (tmp_path / "link.csv").symlink_to(track)
    for source, out in [(track, track), (track, tmp_path / "link.csv"), (tmp_path, track)]:
        with pytest.raises(UnderwayError, match="is one of the inputs"):
            label(source, "-o", out)
    with track.open("rb") as stdin:
        assert (
            b"one of the inputs"
            in subprocess.run([UNDERWAY, "label", "-", "-o", track], stdin=stdin, capture_output=True).stderr
        )
    assert track.read_bytes() == before


def test_segments_in_the_input_folder_can_be_written_again(track, tmp_path):
    out = tmp_path / "segments.csv"
    label(tmp_path, "-o", out)
    first = out.read_bytes()
    label(tmp_path, "-o", out)
    assert out.read_bytes() == first


def test_a_failed_run_keeps_the_last_output(track, tmp_path):
    out = tmp_path / "out.csv"
    out.write_text("last")
    with pytest.raises(UnderwayError, match="No such file"):
        label(track, tmp_path / "gone.gpx", "-o", out)
    assert out.read_text() == "last"
    with pytest.raises(UnderwayError, match="there is no folder"):
        label(track, "-o", tmp_path / "gone/out.csv")
