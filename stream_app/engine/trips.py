"""Turns labelled pieces into segments, and strings those into trips."""

from collections.abc import Iterator
from datetime import UTC, datetime
from hashlib import blake2b
from typing import get_args

import msgspec

from stream_app.engine import shapes
from stream_app.engine.events import Closure, Event, LineString, Point, Segment, Trip
from stream_app.engine.fixes import Track
from stream_app.engine.labelling import across_silence, label_pieces
from stream_app.engine.method import Model, Nature, Pieces

MOST_SEGMENTS = 200  # in one trip
CLOSURES: tuple[Closure, ...] = get_args(Closure)  # in the order of ClosedBy


class Story(msgspec.Struct, array_like=True, gc=False):
    """What a track's next segment needs to know about those before it."""

    mode: str = ""
    continued: str | None = None  # the last segment, if the length limit closed it
    trip_id: str = ""
    start_ms: int = 0
    end_ms: int = 0
    distance_m: int = 0
    segment_ids: list[str] = []
    probabilities: dict[str, float] | None = None


def moment(time_ms: int) -> datetime:
    return datetime.fromtimestamp(time_ms / 1000, UTC)


def identify(kind: str, track: Track, start_ms: int) -> str:
    return blake2b(msgspec.json.encode((kind, track, start_ms)), digest_size=12).hexdigest()


def narrate(
    model: Model, pieces: Pieces, tracks: dict[int, Track], stories: dict[int, Story]
) -> Iterator[tuple[int, Event]]:
    """The pieces' events, each with the input row that caused it."""
    distances_m, positions, bounds = shapes.measure(pieces)
    labels = label_pieces(model, pieces, distances_m)
    corners = list(zip(*positions.round(6).T.tolist(), strict=True))
    times, edges, lengths_m = pieces.points["time"], bounds.tolist(), distances_m.round().astype(int).tolist()
    for i, (slot, cause, first, stop, fix_count, _, nature, closed_by, _) in enumerate(pieces.rows.tolist()):
        track, story = tracks[slot], stories[slot]
        is_moving = nature in (Nature.TRAVEL, Nature.SILENCE)
        if story.segment_ids and (not is_moving or len(story.segment_ids) == MOST_SEGMENTS):
            yield cause, _finish_trip(track, story)
        if nature == Nature.TRIP_END:
            continue
        start_ms, end_ms = times.item(first), times.item(stop - 1)
        if is_moving and not story.segment_ids:
            story.trip_id, story.start_ms, story.distance_m = identify("trip", track, start_ms), start_ms, 0
        label = across_silence(labels[i], story.mode, story.probabilities) if nature == Nature.SILENCE else labels[i]
        segment = Segment(
            id=identify("segment", track, start_ms),
            user=track[0],
            device=track[1],
            trip_id=story.trip_id if is_moving else None,
            mode=label.mode,
            confidence=label.confidence,
            probabilities=label.probabilities,
            start=moment(start_ms),
            end=moment(end_ms),
            duration_s=(end_ms - start_ms) / 1000,
            distance_m=lengths_m[i],
            fix_count=fix_count,
            closed_by=CLOSURES[closed_by],
            continues=story.continued if (story.end_ms, story.mode != "still") == (start_ms, is_moving) else None,
            model=model.name,
            geometry=LineString(corners[edges[i] : edges[i + 1]]) if is_moving else Point(corners[edges[i]]),
        )
        story.mode, story.probabilities, story.end_ms = label.mode, label.probabilities, end_ms
        story.continued = segment.id if segment.closed_by == "length_limit" else None
        if is_moving:
            story.distance_m += segment.distance_m
            story.segment_ids.append(segment.id)
        yield cause, segment


def _finish_trip(track: Track, story: Story) -> Trip:
    segment_ids, story.segment_ids = story.segment_ids, []
    return Trip(
        id=story.trip_id,
        user=track[0],
        device=track[1],
        start=moment(story.start_ms),
        end=moment(story.end_ms),
        duration_s=(story.end_ms - story.start_ms) / 1000,
        distance_m=story.distance_m,
        segment_ids=segment_ids,
    )
