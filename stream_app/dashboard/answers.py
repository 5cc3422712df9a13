"""What the routes share: the reader, cursors, and JSON answers that OpenAPI describes."""

import re
from typing import Annotated, Any, Generic, TypeVar

import msgspec
from fastapi import Depends, HTTPException, Query, Request, Response

from stream_app.server import access
from stream_app.server.site import TheSite
from stream_app.store.history import History
from stream_app.store.history_reader import Cursor, Reader
from stream_app.wire import MAX_NAME_CHARACTERS, encode

Item = TypeVar("Item")


class Page(msgspec.Struct, Generic[Item]):
    """Pass `next` as `cursor` for the following page. It is null on the last."""

    items: list[Item]
    next: str | None


async def _reader(request: Request, site: TheSite) -> Reader:
    state = request.app.state
    if not hasattr(state, "history"):
        state.history = Reader(await History.open(site.redis, site.prefix))
    reader: Reader = state.history
    return reader


async def _scope(
    principal: access.Reader,
    user: Annotated[
        str | None,
        Query(min_length=1, max_length=MAX_NAME_CHARACTERS, description="By default, all that the token may see."),
    ] = None,
) -> str | None:
    return access.scope(principal, user)


TheReader = Annotated[Reader, Depends(_reader)]
Whose = Annotated[str | None, Depends(_scope)]
Limit = Annotated[int, Query(ge=1, le=1000)]
Next = Annotated[str | None, Query(max_length=1000, description="The last page's `next`.")]


def cursor_text(cursor: Cursor) -> str:
    return ".".join(map(str, cursor))


def parse_cursor(text: str, length: int) -> Cursor:
    if not re.fullmatch(r"\.".join(["[0-9]{1,16}"] * length), text):
        raise HTTPException(422, "the cursor is not one that this query gave: start again without it")
    return list(map(int, text.split(".")))


def answer(value: object, status: int = 200) -> Response:
    return Response(encode(value), status, media_type="application/json")


def returns(kind: Any) -> dict[str, Any]:
    """A route's options that describe its answer. FastAPI cannot do that for msgspec's types."""
    (schema,), parts = msgspec.json.schema_components([kind], ref_template="{name}")

    def inlined(node: Any) -> Any:
        if isinstance(node, list):
            return list(map(inlined, node))
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return inlined(parts[node["$ref"]])
        return {name: inlined(value) for name, value in node.items() if name != "discriminator"}

    return {"responses": {200: {"content": {"application/json": {"schema": inlined(schema)}}}}}
