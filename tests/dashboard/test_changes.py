"""Corrections, preferences and erasure, through the API and in Chromium, with a real worker behind them."""

import json
from hashlib import sha256

import pytest
from playwright.sync_api import expect

from stream_app.dashboard import changes
from stream_app.store.input import InputStream
from tests.browser import browser, page  # noqa: F401
from tests.dashboard.samples import live, segment
from tests.dashboard.test_api import stream
from tests.support import eventually

# ruff: noqa: F811
RIDE, STAY = segment("kim", 10, "bus"), segment("kim", 20, "still")
RIDE_ID, STAY_ID = (json.loads(message.value)["id"] for message in (RIDE, STAY))


def test_what_is_plainly_wrong_never_reaches_the_log(web):
    web.record(RIDE, STAY)
    kim = web.client("kim", "viewer")
    assert kim.put("preferences", json={"never": []}).status_code == 503  # no worker has named its modes
    web.run(web.history.offer(("walk", "bus")))
    for body, status, advice in [
        ({"id": "nothing", "mode": "bus"}, 404, "no segment"),
        ({"id": RIDE_ID, "mode": "car"}, 422, "walk, bus, air, unknown"),
        ({"id": RIDE_ID, "mode": "still"}, 422, "stay"),
        ({"id": STAY_ID, "mode": "bus"}, 422, "stay"),
        ({"id": "\ud800", "mode": "bus"}, 422, "id"),
        ({"id": RIDE_ID}, 422, "mode"),
    ]:
        response = kim.post("corrections", content=json.dumps(body), headers={"Content-Type": "application/json"})
        assert response.status_code == status and advice in response.text, body
    for never in (["car"], ["walk", "bus"], "bus"):
        assert kim.put("preferences", json={"never": never}).status_code == 422
    assert "name a `user`" in web.client().put("preferences", json={"never": []}).text
    assert web.run(InputStream(web.redis, web.prefix).end()) == 0


def test_changes_wait_in_the_log_for_a_worker(web, monkeypatch):
    monkeypatch.setattr(changes, "WAIT_S", 0)
    web.record(RIDE, segment("ann", 0))
    web.run(web.history.offer(("walk", "bus", "car")))
    kim, boss = web.client("kim", "viewer"), web.client()
    assert kim.post("corrections", json={"id": RIDE_ID, "mode": "car"}).status_code == 202
    assert kim.put("preferences", json={"never": ["bus"]}).status_code == 202
    erasing = boss.delete("users", params={"user": "ann", "wait_s": 0})
    assert (erasing.status_code, erasing.json()) == (202, {"state": "waiting_for_worker", "found": True})
    web.work()
    eventually(lambda: boss.get("users").json()["items"] == ["kim"])
    assert [(one["mode"], one["revision"]) for one in kim.get("segments").json()["items"]] == [("car", 2)]
    assert kim.get("preferences").json() == {"user": "kim", "never": ["bus"]}


def test_subscribers_hear_of_an_erasure_in_its_place_and_viewers_do_not(web):
    web.work()
    web.record(RIDE, segment("ann", 0))
    assert web.client().delete("users", params={"user": "ann"}).json() == {"state": "erased", "found": True}
    assert web.client().delete("users", params={"user": "anne"}).json()["found"] is False
    web.record(STAY)

    def first(count, *holder):
        with web.client(*holder).stream("GET", "events?after=0&live=false") as response:
            events = stream(response)
            return [
                (data["type"], data.get("user") or data["user_sha256"])
                for _, data, _ in [next(events) for _ in range(count + 1)][1:]
            ]

    assert first(4) == [
        ("segment", "kim"),
        *(("erased", sha256(name).hexdigest()) for name in (b"ann", b"anne")),
        ("segment", "kim"),
    ]
    assert first(2, "kim", "viewer") == [("segment", "kim")] * 2


@pytest.mark.parametrize("width", [1280, 340])
def test_a_viewer_corrects_a_segment_and_rules_out_a_mode_by_keyboard(web, page, width):
    web.work()
    web.record(RIDE, STAY)
    page.set_viewport_size({"width": width, "height": 700})
    web.sign_in(page, "kim", "viewer")
    page.get_by_role("link", name="Day").click()
    row = page.locator(f".itinerary [data-id='{RIDE_ID}']")
    row.focus()
    for key in ("Enter", "Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(row).to_contain_text("confirmed")
    expect(page.get_by_label("Confirm Bus")).to_be_focused()
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(row).to_contain_text("detected as bus")
    expect(page.get_by_label("Confirm Car")).to_be_focused()
    expect(page.get_by_label("Change to Unknown")).to_be_in_viewport()
    expect(page.locator("#feed strong")).to_have_text(["Stay", "Car"])
    page.get_by_role("link", name="Split").click()
    expect(page.locator("#split tbody th")).to_have_text(["Car"])

    page.get_by_role("link", name="Settings").click()
    for mode in ("Car", "Rail", "Bus", "Bike", "Walk"):
        page.get_by_role("checkbox", name=mode).press("Space")
    expect(page.get_by_role("checkbox", name="Walk")).not_to_be_checked()
    eventually(lambda: len(web.client("kim", "viewer").get("preferences").json()["never"]) == 4)
    page.reload()
    expect(page.locator("#settings :checked")).to_have_count(4)
    assert page.evaluate("[...document.querySelectorAll('html, main, nav')].every(e => e.scrollWidth <= innerWidth)")


def test_an_open_page_tells_of_a_refusal_and_drops_an_erased_user(web, page):
    web.work()
    web.record(RIDE, segment("ann", 0), live("kim"), live("ann"))
    web.sign_in(page)
    expect(page.locator(".summary small")).to_have_text("of 2 devices")
    page.locator("#feed [data-user=kim] a").click()
    web.run(web.history.offer(("walk", "bus")))
    page.get_by_label("Change to Car").click()
    expect(page.locator(".correction")).to_contain_text("Not saved: the mode must be one of")
    web.client().delete("users", params={"user": "kim"}).raise_for_status()
    expect(page.locator("#day")).to_contain_text("Nothing on this day")
    expect(page.locator("#feed bdi")).to_have_text(["ann"])
    expect(page.locator(".summary small")).to_have_text("of 1 device")
