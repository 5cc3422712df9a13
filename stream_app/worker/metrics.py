"""Prometheus metrics. None holds a user's name or position."""

import collections

import numpy as np
from prometheus_client import Counter, Gauge, Histogram

from stream_app.engine.core import Output
from stream_app.engine.events import Segment
from stream_app.engine.validation import Verdict
from stream_app.wire import Rejected

FIXES = Counter("underway_fixes", "Fixes and control records given to the engine")
DROPPED = Counter("underway_dropped_fixes", "Fixes that the engine did not use", ["reason"])
REJECTED = Counter("underway_rejected", "Events on the rejected topic", ["reason"])
SEGMENTS = Counter("underway_segments", "Segments closed", ["mode"])
FENCED = Counter("underway_fenced_commits", "Commits refused because another worker had written")
LAG = Gauge("underway_lag_records", "Records not yet processed", ["partition"])
TRACKS = Gauge("underway_tracks", "Tracks in memory", ["partition"])
BATCH = Histogram("underway_batch_seconds", "From taking a batch to having published its events")


def count(output: Output, rejections: list[Rejected]) -> None:
    FIXES.inc(len(output.verdicts))
    for verdict in np.flatnonzero(output.dropped > 0).tolist():
        DROPPED.labels(Verdict(verdict).name.lower()).inc(output.dropped.item(verdict))
    for reason, times in collections.Counter(rejection.reason for rejection in rejections).items():
        REJECTED.labels(reason).inc(times)
    for mode, times in collections.Counter(one.mode for one in output.events if isinstance(one, Segment)).items():
        SEGMENTS.labels(mode).inc(times)
