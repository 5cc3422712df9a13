"""What the modules for the apps have in common."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import parse_qsl

import msgspec

from stream_app.errors import UnderwayError
from stream_app.files.formats.json_stream import DEEPEST, Nesting, parse_line
from stream_app.files.records import Record
from stream_app.files.screening import Skip
from stream_app.wire import MAX_FIXES_IN_MESSAGE, End, Fix

MAX_BODY_BYTES = 8 * 1024 * 1024
MAX_FIELDS = 100  # in a query or a form
INTERVAL_S = 5  # what the set-up asks of each app
SKIPS = {
    Skip.NOT_A_FIX: "a message of another kind than a fix",
    Skip.NO_TIME: "the fix has no time, or one that is neither ISO 8601 nor a number",
    Skip.NO_POSITION: "the fix has no latitude and longitude, or they are not numbers",
}


class Post(NamedTuple):
    query: dict[str, str]
    headers: dict[bytes, bytes]
    body: bytes


class Refusal(Exception):
    """Content that cannot be used: a whole request when raised, one item when returned."""

    def __init__(self, reason: str, detail: str, content: Any = None, user: str | None = None) -> None:
        self.reason, self.detail, self.content, self.user = reason, detail, content, user


Item: TypeAlias = Fix | End | Refusal


class Phone(NamedTuple):
    """What an app has to be told."""

    url: str  # of the app's own route
    token: str
    device: str


class Instructions(msgspec.Struct):
    app: str
    url: str
    settings: dict[str, str]
    link: str | None = None  # sets the app up when opened or scanned
    link_help: str | None = None


class Protocol(NamedTuple):
    read: Callable[[Post], list[Item]]
    reply: bytes
    instructions: Callable[[Phone], Instructions]


def parse_json(body: bytes) -> Any:
    if not body.strip():
        raise Refusal("not_a_fix", "an empty request")
    check_nesting(body)
    if (value := parse_line(body)) is None:
        raise Refusal("malformed", "the body is not JSON")
    return value


def parse_form(text: bytes) -> dict[str, str]:
    if text.count(b"&") >= MAX_FIELDS:
        raise Refusal("too_large", f"more than {MAX_FIELDS} fields")
    return dict(parse_qsl(text.decode(errors="replace").strip())) if text else {}


def parse_fields(post: Post) -> dict[str, Any]:
    """The query and the body as one. The body goes by its look, since apps send a wrong `Content-Type` or none."""
    is_json = post.body.lstrip()[:1] == b"{"
    return {**post.query, **(parse_json(post.body) if is_json else parse_form(post.body))}


def check_nesting(body: bytes) -> None:
    if body.count(b"[") + body.count(b"{") > DEEPEST:
        try:
            Nesting().feed(body)
        except UnderwayError:
            raise Refusal("too_large", f"the JSON is nested more than {DEEPEST} levels deep") from None


def check_count(items: list[Any]) -> None:
    if len(items) > MAX_FIXES_IN_MESSAGE:
        raise Refusal("too_large", f"{len(items)} fixes; the limit is {MAX_FIXES_IN_MESSAGE} in one request")


def as_item(record: Record, content: Any) -> Item:
    return Refusal(record.name.lower(), SKIPS[record], content) if isinstance(record, Skip) else record
