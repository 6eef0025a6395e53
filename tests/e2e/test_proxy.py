"""The proxy for applications' pages, with a stand-in for the page. test_spark.py has Spark's."""

import getpass
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest
import requests

from peers import free_port, wait_until
from peers.daemon import PATIENCE
from peers.master import Master
from support import assert_says

MEBIBYTE = b"x" * (1 << 20)
FLOOD = 256


class Page(BaseHTTPRequestHandler):
    """Echoes the request's line and body; `?to=` redirects, and /flood is very long."""

    def do_GET(self):
        self.server.seen.append((self.client_address[0], self.headers))
        _, _, location = self.path.partition("?to=")
        self.send_response(302 if location else 200)
        if location:
            self.send_header("Location", requests.utils.unquote(location))
        self.send_header("Content-Type", "text/css")
        self.send_header("Set-Cookie", "a=b")
        self.end_headers()
        if self.path.endswith("/flood"):
            for self.server.sent in range(FLOOD):
                self.wfile.write(MEBIBYTE)
        else:
            body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            self.wfile.write(f"{self.command} {self.path} ".encode() + body)

    def do_POST(self):
        self.do_GET()


@pytest.fixture
def page(cleanup):
    server = cleanup.enter_context(ThreadingHTTPServer(("127.0.0.2", 0), Page))
    server.seen, server.sent = [], 0
    server.url = f"http://127.0.0.2:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    cleanup.callback(server.shutdown)
    return server


def register(client, url):
    """A master with that page, and its address at the proxy."""
    application = client.submit()
    master = Master.unmanaged(application).register(url=url)
    return master, f"{client.cluster.url}/proxy/{application.id}"


def get(url, **options):
    return requests.get(url, allow_redirects=False, timeout=PATIENCE, **options)


def test_requests_pass_with_the_user_and_without_cookies(client, page):
    _, proxy = register(client, page.url.removeprefix("http://") + "/ui")
    response = get(f"{proxy}/a%2Fb/c.css?q=%26", cookies={"proxy-user": "other", "secret": "1"})
    assert response.text == "GET /ui/a%2Fb/c.css?q=%26 "
    assert (response.headers["Content-Type"], len(response.cookies)) == ("text/css", 0)
    ((source, headers),) = page.seen
    assert (source, headers.get_all("Cookie")) == ("127.0.0.1", [f"proxy-user={getpass.getuser()}"])
    assert get(proxy).text == get(f"{proxy}/").text == "GET /ui "
    assert get(proxy.replace("/proxy/", "/proxy/redirect/") + "/x/").text == "GET /ui/x/ "
    assert requests.post(f"{proxy}/kill", "id=3", timeout=PATIENCE).text == "POST /ui/kill id=3"


def test_redirects_stay_behind_the_proxy_and_others_are_left_to_the_browser(client, page):
    master, proxy = register(client, page.url)
    prefix = f"/proxy/{master.application.id}"
    elsewhere = f"http://127.0.0.3:{free_port()}/x"
    for location, expected in [
        (f"{page.url}/jobs/?a=1", f"{prefix}/jobs/?a=1"),
        ("/jobs/", f"{prefix}/jobs/"),
        ("next", f"{prefix}/deep/next"),
        (f"{prefix}/jobs/", f"{prefix}/jobs/"),
        (elsewhere, elsewhere),
    ]:
        response = get(f"{proxy}/deep/page", params={"to": location})
        assert (response.status_code, response.headers["Location"]) == (302, expected)
    turned_away = get(f"{proxy}/", params={"to": proxy.replace("/proxy/", "/proxy/redirect/")})
    assert turned_away.status_code == 502
    assert_says(turned_away.text, "yarn.web-proxy.address")


def test_a_slow_reader_slows_the_page_down(client, page):
    _, proxy = register(client, page.url)
    response = get(f"{proxy}/flood", stream=True)
    counts = []
    wait_until(lambda: counts.append(page.sent) or counts[-6:] == [counts[-1]] * 6, "a standstill")
    assert page.sent < FLOOD // 2
    assert psutil.Process(client.cluster.daemon.pid).memory_info().rss < (FLOOD // 2) << 20
    assert sum(map(len, response.iter_content(1 << 20))) == FLOOD << 20


def test_pages_that_cannot_be_shown(client):
    nowhere = f"127.0.0.1:{free_port()}"
    response = get(register(client, nowhere)[1])
    assert response.status_code == 502
    assert_says(response.text, nowhere)

    application = client.submit()
    proxy = f"{client.cluster.url}/proxy/{application.id}/"
    Master.unmanaged(application).register(url=proxy)
    assert_says(get(proxy).text, "leads back to this proxy")
    assert get(f"{client.cluster.url}/proxy/application_1_0001/").status_code == 404


def test_without_a_live_page_the_browser_is_sent_on(client, page):
    master, proxy = register(client, "")
    assert get(proxy).headers["Location"] == f"/cluster/app/{master.application.id}"

    master, proxy = register(client, page.url)
    master.application.kill()
    assert get(proxy).headers["Location"] == f"/cluster/app/{master.application.id}"

    master, proxy = register(client, page.url)
    master.finish(url=f"{page.url}/history/1?attempt=2")
    location = get(f"{proxy}/jobs/?id=3").headers["Location"]
    assert location == f"{page.url}/history/1/jobs/?attempt=2&id=3"
    assert page.seen == []
