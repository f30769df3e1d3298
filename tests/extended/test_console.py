"""The console, in headless Chromium. It leaves its picture at build/console.png."""

import base64
import json
import re
import subprocess
import urllib.request

import pytest
from events import event, feed
from harness import ROOT, wait_until
from secured import Users, log_in

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


class Browser:
    """As much of WebDriver as these tests need."""

    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}/session"
        flags = ["--headless", "--no-sandbox", "--window-size=1280,1900", "--no-proxy-server"]
        flags += [
            "--disable-background-networking",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ]
        wanted = {"alwaysMatch": {"goog:chromeOptions": {"args": flags}}}
        self.url += "/" + self.send("", {"capabilities": wanted})["sessionId"]

    def send(self, path, body=None, method=None):
        request = urllib.request.Request(self.url + path, body and json.dumps(body).encode(), method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return json.load(response)["value"]

    def script(self, text, *arguments):
        return self.send("/execute/sync", {"script": text, "args": arguments})

    def wait_for(self, place, words):
        text = "return document.getElementById(arguments[0]).textContent"
        wait_until(lambda: words in self.script(text, place), f"{words!r} in {place}")

    def press(self, button, sql=""):
        self.script("sql.value = arguments[1]; document.getElementById(arguments[0]).click()", button, sql)


@pytest.fixture
def browser():
    with subprocess.Popen(["chromedriver", "--port=0"], stdout=subprocess.PIPE, text=True) as driver:
        try:
            ports = (re.search(r"successfully on port (\d+)", line) for line in driver.stdout)
            browser = Browser(next(filter(None, ports))[1])
            yield browser
            browser.send("", method="DELETE")
        finally:
            driver.terminate()


def test_the_console_shows_the_node_and_markup_stays_text(start_node, browser):
    node = start_node("--slow-query", "1ms")
    node.execute(f"""CREATE TABLE "{MARKUP}" (id int PRIMARY KEY, "{MARKUP}" text) WITH (topic = 't')""")
    browser.send("/url", {"url": f"http://127.0.0.1:{node.http_port}/"})
    browser.wait_for("readiness", "ready")
    feed(
        node, "t", [*(event("c", {"id": n, MARKUP: MARKUP}) for n in range(900)), event("c", {"id": MARKUP})]
    )
    node.execute(f'SELECT count(*) AS "{MARKUP}" FROM generate_series(1, 1000000)')
    for place in "tables", "indexes", "sources", "slow-queries", "rejects", "shards":
        browser.wait_for(place, MARKUP)
    browser.wait_for("nodes", f"127.0.0.1:{node.port}")
    heights = "return [...document.querySelectorAll('polyline')[1].points].map(point => point.y)"
    wait_until(lambda: {0, 100} <= set(browser.script(heights)), "a peak in the chart of rows")

    browser.press("explain", f'SELECT * FROM "{MARKUP}" WHERE id = 1')
    browser.wait_for("result", "QUERY PLAN")
    browser.press("run", f"SELECT '{MARKUP}'::int")
    browser.wait_for("outcome", MARKUP)
    browser.press("run", "SELECT count(*) FROM generate_series(1, 1e15::bigint)")
    browser.press("cancel")
    browser.wait_for("outcome", "Cancelled")
    browser.press("run", f'SELECT *, 9007199254740993 AS exact, NULL AS nothing FROM "{MARKUP}" LIMIT 2')
    browser.wait_for("result", f"{MARKUP}9007199254740993")

    assert browser.script("return document.querySelectorAll('img, b').length") == 0
    loaded = browser.script("return performance.getEntriesByType('resource').map(each => each.name)")
    assert loaded and all(name.startswith(f"http://127.0.0.1:{node.http_port}/") for name in loaded)
    (ROOT / "build/console.png").write_bytes(base64.b64decode(browser.send("/screenshot")))


def test_a_reader_sees_what_is_granted(start_node, browser, tmp_path):
    users = Users(tmp_path / "users")
    users.add("root", role="administrator")
    users.add("ann", "t", password="hers")
    node = start_node("--users", users.path)
    with log_in(node, "root") as root:
        root.execute("CREATE TABLE t (id int PRIMARY KEY)")
    browser.send("/url", {"url": f"http://ann:hers@127.0.0.1:{node.http_port}/"})
    browser.wait_for("indexes", "t_pkey")
    browser.wait_for("rejects", "permission denied")
    browser.press("run", "SELECT current_user")
    browser.wait_for("result", "ann")
