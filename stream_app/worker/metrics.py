"""Prometheus metrics. None holds a user's name or position."""

from prometheus_client import Counter, Gauge, Histogram

FIXES = Counter("underway_fixes", "Fixes and control records given to the engine")
DROPPED = Counter("underway_dropped_fixes", "Fixes that the engine did not use", ["reason"])
REJECTED = Counter("underway_rejected", "Events on the rejected topic", ["reason"])
SEGMENTS = Counter("underway_segments", "Segments closed", ["mode"])
FENCED = Counter("underway_fenced_commits", "Commits refused because another worker had written")
LAG = Gauge("underway_lag_records", "Records not yet processed", ["partition"])
TRACKS = Gauge("underway_tracks", "Tracks in memory", ["partition"])
BATCH = Histogram("underway_batch_seconds", "From taking a batch to having published its events")
