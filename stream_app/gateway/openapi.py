"""The gateway's part of the OpenAPI document. FastAPI cannot see routes that do not go through it."""

from typing import Any

import msgspec

from stream_app.gateway.apps import APPS
from stream_app.wire import End, Fix

RESPONSES = {
    "200": {"description": "Stored durably. What could not be used has gone to `rejected`."},
    "401": {"description": "No valid token."},
    "403": {"description": "Not a phone's or a service's token."},
    "503": {"description": "Not stored: send it again."},
}


def describe(document: dict[str, Any]) -> None:
    (fix, end), schemas = msgspec.json.schema_components([Fix, End], ref_template="#/components/schemas/{name}")
    document["components"]["schemas"] |= schemas
    body = {"anyOf": [fix, end, {"type": "array", "items": {"anyOf": [fix, end]}}]}
    common = {"tags": ["gateway"], "security": [{"HTTPBearer": []}], "responses": RESPONSES}
    document["paths"]["/ingest/json"] = {
        "post": {
            **common,
            "summary": "Send fixes",
            "requestBody": {"required": True, "content": {"application/json": {"schema": body}}},
            "responses": RESPONSES | {"413": {"description": "Past a limit: split the request."}},
        }
    }
    for name in APPS:
        document["paths"][f"/ingest/{name}"] = {"post": {**common, "summary": f"Send fixes in {name}'s format"}}
