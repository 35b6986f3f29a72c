"""nginx with TLS, under a path prefix."""

import ssl
from html.parser import HTMLParser
from urllib.parse import urldefrag, urlsplit

import httpx
import pytest

from harness.browsing import chromium
from harness.jobs import QUICK, noisy_table
from harness.servers import Nginx
from harness.service import Service
from tenfold_client import Client

PREFIX, KEY = "/ml/tenfold", "a-key-of-twenty-characters-or-more"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefixed")
    with Service(folder, slots=1, path_prefix=f"{PREFIX}/", api_key=KEY) as service:
        yield service


@pytest.fixture(scope="module", params=["/", ""], ids=["stripped", "kept"])
def nginx(request, service):
    with Nginx(service.url + request.param) as nginx:
        yield nginx


@pytest.fixture
def http(nginx):
    trusted = ssl.create_default_context(cafile=nginx.certificate)
    with httpx.Client(verify=trusted, trust_env=False, timeout=60) as client:
        yield client


class Addresses(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.links, self.actions = set(), set()
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        for name, value in attributes:
            if name in ("href", "src", "srcset") and not value.startswith(("#", "data:")):
                self.links.add(urldefrag(value).url)
            elif name in ("action", "formaction"):
                self.actions.add(value)


def test_the_api(service, nginx, http, monkeypatch):
    http.headers["Authorization"] = f"Bearer {KEY}"
    request = service.request(noisy_table(), models=[QUICK])
    posted = http.post(f"{nginx.origin}{PREFIX}/v1/jobs", json=request)
    job = posted.json()["id"]
    assert posted.headers["location"] == f"{PREFIX}/v1/jobs/{job}"
    assert http.get(f"{nginx.origin}{PREFIX}/v1/jobs/").headers["location"] == f"{PREFIX}/v1/jobs"
    assert http.get(f"{nginx.origin}{PREFIX}/openapi.json").json()["servers"] == [{"url": PREFIX}]
    monkeypatch.setenv("SSL_CERT_FILE", str(nginx.certificate))
    monkeypatch.setenv("no_proxy", "localhost")
    with Client(nginx.origin + PREFIX, KEY) as client:
        assert client.job(job).wait().status == "succeeded"


def test_every_address_in_every_page_leads_somewhere(service, nginx, http):
    job = service.evaluate(noisy_table(), models=[QUICK], labels={"team": "a"})
    schedule = {"cron": "0 0 1 1 *", "job": service.request(noisy_table(), models=[QUICK])}
    assert service.http.post("/v1/schedules", json=schedule).status_code == 201
    form, origin = {"key": KEY}, {"Origin": nginx.origin}
    signed_in = http.post(f"{nginx.origin}{PREFIX}/sign-in", data=form, headers=origin)
    assert signed_in.headers["location"] == f"{PREFIX}/"
    assert [(cookie.path, cookie.secure) for cookie in http.cookies.jar] == [(f"{PREFIX}/", True)]
    waiting, seen = {f"{PREFIX}/"}, {}
    while waiting:
        address = waiting.pop()
        if (path := urlsplit(address).path) in seen:
            continue
        seen[path] = response = http.get(httpx.URL(nginx.origin).join(address))
        assert response.status_code == 200, address
        if response.headers["content-type"].startswith(("text/html", "image/svg")):
            found = Addresses(response.text)
            assert all(each.startswith(f"{PREFIX}/") for each in found.links | found.actions), path
            waiting |= found.links
    assert {f"{PREFIX}/docs", f"{PREFIX}/schedules", f"{PREFIX}/new"} <= seen.keys()
    assert any(job["id"] in path for path in seen)
    http.post(f"{nginx.origin}{PREFIX}/sign-out", headers=origin)
    assert not http.cookies


def test_a_browser_signs_in_uploads_and_opens_the_explorer(nginx, tmp_path):
    noisy_table().to_csv(file := tmp_path / "table.csv", index=False)
    with chromium() as browser:
        page = browser.new_context(ignore_https_errors=True).new_page()
        page.goto(f"{nginx.origin}{PREFIX}/new")
        failed = []
        page.on("response", lambda r: r.status >= 400 and failed.append(r.url))
        page.fill("[name=key]", KEY)
        page.press("[name=key]", "Enter")
        page.wait_for_selector("#upload")
        page.wait_for_load_state()
        page.set_input_files("#file", file)
        page.evaluate("document.getElementById('upload').requestSubmit()")
        page.wait_for_url(f"{nginx.origin}{PREFIX}/new/*")
        page.goto(f"{nginx.origin}{PREFIX}/docs")
        page.wait_for_selector(".opblock")
        assert failed == []
