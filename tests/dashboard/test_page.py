"""The dashboard and the one-file page, in Chromium."""

import msgspec
import pytest
from playwright.sync_api import expect

from stream_app.dashboard.report import write_report
from stream_app.engine.events import Segment
from tests.browser import browser, page  # noqa: F401
from tests.dashboard.samples import live, rejected, segment

# ruff: noqa: F811
MARKUP = '</script><img src=x onerror="throw 1"> & <!--'
DAY = [("walk", 0), ("bus", 10), ("still", 20), ("walk", 90), ("car", 3 * 1440)]
BUS, RAIL = [0xE6, 0x9F, 0x00], [0xCC, 0x79, 0xA7]
HAS_COLOUR = """([selector, colour]) => [...document.querySelectorAll(selector)].some((canvas) => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return data.some((_, i) => i % 4 === 0 && colour.every((part, k) => data[i + k] === part));
})"""
expect.set_options(timeout=20_000)


def days_of(user):
    return [segment(user, minute, mode) for mode, minute in DAY]


def wait_for_colour(page, view, colour, shown=True):
    for _ in range(100):
        if page.evaluate(HAS_COLOUR, [f"#{view} canvas", colour]) == shown:
            return
        page.wait_for_timeout(100)
    pytest.fail("the map did not change")


def test_the_map_and_feed_are_pushed_and_resume_after_an_outage(web, page):
    web.record(segment("kim", 0))
    web.sign_in(page)
    web.record(live("kim", "bus"), live("ann", "still", lat=47.4))
    expect(page.locator(".summary h2")).to_have_text("1 under wayof 2 devices")
    wait_for_colour(page, "live", BUS)
    page.get_by_role("button", name="Bus").click()
    wait_for_colour(page, "live", BUS, shown=False)

    web.record(segment("ann", 60 * 10**6, "still", closed_by="end"))
    expect(page.locator(".summary small")).to_have_text("of 1 device")
    web.record(*(live(f"crowd-{n}", "rail", lat=47.37 + n / 10_000) for n in range(300)))
    wait_for_colour(page, "live", RAIL)

    web.stop()
    expect(page.locator("#connection")).to_have_text("Reconnecting")
    web.record(segment("kim", 10, "bike"), segment("kim", 20, "rail"), segment("kim", 0, "car", revision=2))
    web.start()
    expect(page.locator("#feed strong")).to_have_text(["Rail", "Bike", "Stay", "Car"])
    expect(page.locator("#connection")).to_have_text("Live")

    web.run(web.site.tokens.revoke("boss"))
    page.wait_for_url("**/signin")


@pytest.mark.parametrize("width", [1280, 360])
def test_every_view_fits_keeps_names_as_text_and_calls_no_third_party(web, page, width):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.route("https://tiles.test/**", lambda route: route.abort())
    page.set_viewport_size({"width": width, "height": 740})
    web.record(*days_of(MARKUP), live(MARKUP, device="pocket"), rejected(MARKUP, detail=MARKUP))
    web.sign_in(page)
    expect(page.locator("#feed bdi").first).to_have_text(MARKUP)
    page.locator("#feed [data-mode=bus] a").click()
    expect(page.locator("#day .itinerary [aria-pressed=true]")).to_contain_text("Bus 1 km · 10 min")
    expect(page.locator("#day").get_by_label("Person")).to_have_value(MARKUP)
    for view, text in [("Split", "147 g"), ("Status", f": {MARKUP}"), ("Day", "Car"), ("Live", "1 under way")]:
        page.get_by_role("link", name=view, exact=True).click()
        expect(page.locator(f"#{view.lower()}")).to_contain_text(text)
        assert page.evaluate("[...document.querySelectorAll('html, main')].every(e => e.scrollWidth <= innerWidth)")
    assert page.locator("main img").count() == 0
    assert all(url.startswith(web.url) for url in requests)
    with page.expect_request("https://tiles.test/**"):
        page.locator("#live").get_by_label("Street map").check()


def test_a_viewer_reaches_a_segment_by_keyboard(web, page):
    def tab_to(selector):
        for _ in range(40):
            page.keyboard.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return page.keyboard.press("Enter")
        pytest.fail(f"Tab does not reach {selector}")

    web.record(*days_of("kim"), *days_of("ann"))
    web.sign_in(page, "kim", "viewer")
    tab_to("nav [href='#day']")
    expect(page.locator(".itinerary strong")).to_have_text(["Car"])
    tab_to("[aria-label='Earlier day']")
    expect(page.locator(".itinerary strong")).to_have_text(["Walk", "Bus", "Stay", "Walk"])
    expect(page.locator(".itinerary .gap")).to_have_text("Nothing recorded for 1 h")
    tab_to("[data-mode=bus] button")
    expect(page.locator(".band [aria-pressed=true]")).to_have_attribute("title", "Bus, 10:10\N{EN DASH}10:20")
    web.record(segment("kim", 100, "rail"))
    expect(page.locator(".itinerary strong").last).to_have_text("Rail")
    expect(page.locator(".itinerary [data-mode=bus] .row")).to_be_focused()


def test_a_stay_over_midnight_shows_on_both_days(web, page):
    web.record(segment("kim", 600, "still", minutes=900))
    web.sign_in(page, "kim", "viewer")
    for date in ("1", "2"):
        page.goto(f"{web.url}/#day?date=2026-06-0{date}")
        expect(page.locator(".timeline h2")).to_contain_text(f"{date} June 2026")
        expect(page.locator(".itinerary strong")).to_have_text(["Stay"])


def test_the_file_needs_nothing_else(page, tmp_path):
    def open_report(name, messages):
        with (tmp_path / name).open("wb") as stream:
            write_report([msgspec.json.decode(message.value, type=Segment) for message in messages], stream)
        page.goto((tmp_path / name).as_uri())

    requests = []
    page.on("request", lambda request: requests.append(request.url))
    open_report("trips.html", [*days_of(MARKUP), segment("ann", 9000, "rail")])
    expect(page.get_by_label("Person")).to_have_value(MARKUP)
    page.get_by_label("Earlier day").click()
    expect(page.locator(".itinerary strong")).to_have_text(["Walk", "Bus", "Stay", "Walk"])
    wait_for_colour(page, "day", BUS)
    page.get_by_label("Person").fill("ann")
    page.keyboard.press("Enter")
    expect(page.locator(".itinerary strong")).to_have_text(["Rail"])
    page.get_by_role("link", name="Split").click()
    expect(page.locator("#split .figures")).to_contain_text("302 g")
    assert [url for url in requests if not url.startswith("data:")] == [(tmp_path / "trips.html").as_uri()]
    open_report("empty.html", [])
    expect(page.locator("#day")).to_contain_text("No segment")
