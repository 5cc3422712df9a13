"""From each app's requests to the page in a browser, with and without Kafka."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from tests.browser import browser, page  # noqa: F401
from tests.gateway.senders import SENDERS
from tests.server.servers import Server, commute, data_folder

MARKUP = '<img src=x onerror="throw 1">'


@pytest.mark.parametrize("route", ["one machine", "kafka"])
def test_a_trip_in_each_apps_format_appears_on_the_page(route, request, prefix, page):  # noqa: F811
    flags = ["--broker", request.getfixturevalue("kafka").address, "--partitions", 3] if route == "kafka" else []
    with data_folder() as data, Server("up", "--data", data, "--topic-prefix", prefix, *flags) as server:
        urls = []
        page.on("request", lambda sent: urls.append(sent.url + sent.headers.get("referer", "")))
        page.goto(f"{server.url}/signin#{server.token}")
        page.wait_for_url(f"{server.url}/")
        users = {sender: server.enrol(f"{sender.__name__} {MARKUP}") for sender in SENDERS}
        fixes = commute()[1]
        with ThreadPoolExecutor(len(users)) as phones:
            list(phones.map(server.send, [sender(user["token"], fixes, speed=None) for sender, user in users.items()]))

        rows = page.locator("#feed li[data-mode]")
        expect(rows).to_have_count(3 * len(users), timeout=60_000)
        for user in users.values():
            own = rows.filter(has_text=user["name"])
            assert own.evaluate_all("rows => rows.map(row => row.dataset.mode)") == ["walk", "bus", "walk"]
        assert not page.locator("#feed img").count()
        assert all(url.startswith((server.url, "data:")) and server.token not in url.partition("#")[0] for url in urls)

        page.goto(user["sign_in_link"])
        expect(rows).to_have_count(3)
        server.interrupt()  # with the page's event stream open


def test_a_browser_without_a_session_is_asked_for_a_link(page):  # noqa: F811
    with data_folder() as data, Server("up", "--data", data) as server:
        page.goto(server.url)
        page.wait_for_url("**/signin")
        page.goto(f"{server.url}/signin#{server.token[:-1]}")
        expect(page.get_by_role("alert")).to_contain_text("incomplete")
        assert "#" not in page.url
        page.get_by_label("Sign-in link or token").fill(f" {server.url}/signin#{server.token} ")
        page.keyboard.press("Enter")
        expect(page.locator("#feed")).to_be_attached()
        assert page.evaluate("document.cookie") == ""
