"""Every route, with every kind of caller. The routes come from the app, so a new one is tested too."""

import re
import socket
from pathlib import Path

import httpx
import pytest

import stream_app
from stream_app.server.access import CSRF_HEADER
from stream_app.server.guards import MAX_API_BODY_BYTES
from stream_app.server.running import MAX_HEAD_BYTES
from tests.gateway.senders import bearer, plain
from tests.server.servers import Server, commute, data_folder
from tests.support import eventually

PUBLIC = {"/health"}
OPERATORS = {"/api/tokens", "/api/status", "/metrics"}
ERASING = ("DELETE", "/api/users")  # for operators too
NAMELESS = {"/api/about", "/api/session"}  # and so take no `user`
SECRET = "lee-the-other"


@pytest.fixture(scope="module")
def server():
    with data_folder() as data, Server("up", "--data", data) as server:
        kim, lee = server.enrol("kim"), server.enrol(SECRET)
        server.tokens = {"phone": kim["token"], "viewer": kim["viewer_token"], "operator": server.token}
        server.tokens["service"] = server.enrol("backend", role="service")["token"]
        server.send(plain(kim["token"], commute()[1], speed=None))
        server.send(plain(lee["token"], commute()[1], speed=None))
        eventually(lambda: server.segments(SECRET))
        document = server.client.get("/api/openapi.json").json()
        server.routes = [(method.upper(), path) for path, item in document["paths"].items() for method in item]
        yield server


def call(server, method, path, headers, **params):
    """The status and the body; of an endless one, what it has to catch up on."""
    params = {"after": "0", **params} if path == "/api/events" else params
    with (
        httpx.Client(base_url=server.url) as client,
        client.stream(method, path, params=params, headers=headers) as got,
    ):
        if got.headers.get("Content-Type", "").startswith("text/event-stream"):
            text = ""
            for chunk in got.iter_text():
                if "event: live" in (text := text + chunk) and text.endswith("\n\n"):
                    return got.status_code, text
        return got.status_code, got.read().decode()


def test_each_route_admits_only_its_roles(server):
    assert len(server.routes) >= 20
    callers = {role: bearer(token) for role, token in server.tokens.items()} | {"nobody": {}, "stranger": bearer("x")}
    for method, path in server.routes:
        allowed = {"operator"} if path in OPERATORS or (method, path) == ERASING else {"viewer", "operator"}
        allowed = {"phone", "service"} if path.startswith("/ingest/") else set(callers) if path in PUBLIC else allowed
        for role, headers in callers.items():
            status, _ = call(server, method, path, headers)
            expected = {200, 204, 422} if role in allowed else {403} if role in server.tokens else {401}
            assert status in expected, (method, path, role)


def test_only_pages_are_left_out_of_the_document():
    sources = Path(stream_app.__file__).parent.rglob("*.py")
    hidden = [path for one in sources for path in re.findall(r'\("(.*)", include_in_schema=False', one.read_text())]
    assert sorted(hidden) == ["/", "/signin", "/signin.js"]


def test_a_viewer_sees_only_their_own(server):
    viewer, operator = bearer(server.tokens["viewer"]), bearer(server.token)
    paths = (
        {path for method, path in server.routes if method == "GET" and path.startswith("/api/")} - OPERATORS - NAMELESS
    )
    assert {"/api/segments", "/api/events", "/api/live", "/api/totals"} <= paths
    for path in paths:
        assert call(server, "GET", path, viewer, user=SECRET)[0] == 403, path
        status, own = call(server, "GET", path, viewer)
        assert status == 200 and SECRET not in own, path
        if "kim" not in own:  # sums
            assert own == call(server, "GET", path, operator, user="kim")[1]
            assert own != call(server, "GET", path, operator)[1]
        status, other = call(server, "GET", path, operator, user=SECRET)
        assert status == 200 and (SECRET in other or path == "/api/totals"), path


def test_a_viewer_changes_only_their_own(server):
    theirs, viewer = server.segments(SECRET)[0], bearer(server.tokens["viewer"])
    bodies = {
        ("POST", "/api/corrections"): {"id": theirs["id"], "mode": "rail"},
        ("PUT", "/api/preferences"): {"never": ["car"]},
        ERASING: None,
    }
    changing = {(method, path) for method, path in server.routes if method != "GET" and path.startswith("/api/")}
    assert {route for route in changing if route[1] not in OPERATORS | NAMELESS} == bodies.keys()
    for route, body in bodies.items():
        assert server.client.request(*route, params={"user": SECRET}, json=body, headers=viewer).status_code == 403
    assert server.client.request(*ERASING, params={"user": "kim"}, headers=viewer).status_code == 403
    by_id = server.client.post("/api/corrections", json=bodies["POST", "/api/corrections"], headers=viewer)
    assert by_id.status_code == 404
    assert server.segments(SECRET)[0] == theirs


def test_a_session_cookie(server):
    token = server.enrol("sam", role="operator")["token"]
    with httpx.Client(base_url=server.url) as browser:
        cookie = browser.post("/api/session", headers=bearer(token) | {"Origin": "https://gps.test"}).headers[
            "Set-Cookie"
        ]
        assert all(flag in cookie for flag in ("HttpOnly", "SameSite=strict", "Secure")) and token not in cookie
        browser.post("/api/session", headers=bearer(token))
        assert browser.get("/api/session").json() == {"name": "sam", "role": "operator"}
        for method, path in server.routes:
            if method != "GET":  # as a form on another site would send it
                assert browser.request(method, path).status_code == (401 if path.startswith("/ingest/") else 403), path
        copy = dict(browser.cookies)
        assert browser.delete("/api/session", headers={CSRF_HEADER: "1"}).status_code == 204
    assert httpx.get(f"{server.url}/api/session", cookies=copy).status_code == 401
    assert server.client.get("/api/session", headers=bearer(token)).status_code == 200


def test_an_operator_creates_lists_and_revokes(server):
    name = "a/b?<i>é</i>"
    user = server.enrol(name)
    assert user["apps"]["osmand"]["url"].startswith(f"{server.url}/ingest/osmand/{user['token']}?")
    page = server.operator.get("/api/tokens", params={"limit": 1}).json()
    assert page == {"users": [{"name": name, "roles": ["phone", "viewer"], "devices": ["phone"]}], "next": name}
    assert server.operator.get("/api/tokens", params={"after": name}).json()["users"][0]["name"] == "backend"
    with httpx.Client(base_url=server.url) as browser:
        browser.post("/api/session", headers=bearer(user["viewer_token"]))
        with browser.stream("GET", "/api/events") as events:
            assert events.status_code == 200
            assert server.operator.delete("/api/tokens", params={"name": name}).json() == {"revoked": 3}
            events.read()  # ends
        assert browser.get("/api/feed").status_code == 401
    assert server.client.post("/ingest/json", headers=bearer(user["token"])).status_code == 401
    assert server.operator.delete("/api/tokens", params={"name": name}).status_code == 404


@pytest.mark.parametrize(
    "body",
    [
        '{"name":" "}',
        '{"name":"a\\nb"}',
        '{"name":"\\ud800"}',
        '{"name":"a","role":"\\ud800"}',
        '{"name":"a","rôle":"viewer"}',
        '{"name":NaN}',
        f'{{"name":"{"a" * 129}"}}',
    ],
)
def test_a_bad_user_is_refused(server, body):
    response = server.operator.post("/api/tokens", content=body, headers={"Content-Type": "application/json"})
    assert response.status_code == 422


def test_a_large_body_is_refused(server):
    assert server.client.post("/api/tokens", json={"name": "a" * MAX_API_BODY_BYTES}).status_code == 413


def test_endless_headers_are_cut_off(server):
    for _ in range(3):  # the count starts again with each request of a connection
        assert server.client.get("/health", headers={"X-Long": "a" * (MAX_HEAD_BYTES - 1000)}).status_code == 200
    with socket.create_connection(("127.0.0.1", httpx.URL(server.url).port), timeout=20) as connection:
        connection.sendall(b"GET /health HTTP/1.1\r\nX-Long: ".ljust(MAX_HEAD_BYTES + 1, b"a"))
        assert connection.recv(1000).startswith(b"HTTP/1.1 400")


def test_tokens_stay_out_of_the_log_and_referrers(server):
    for token in server.tokens.values():
        server.client.get(f"/ingest/osmand/{token}?lat=47.123&lon=x")
        server.client.get(f"/wrong/{token}")
    log = server.output().replace(f"/signin#{server.token}", "")
    assert "47.123" not in log and not any(token in log for token in server.tokens.values())
    assert server.client.get("/signin").headers["Referrer-Policy"] == "no-referrer"
