"""Signing in, projects, and read-only keys."""

import re

import httpx
import pytest
from playwright.sync_api import expect

from harness.browsing import pictures_drawn, refresh_now
from harness.jobs import QUICK, noisy_table
from harness.service import Service
from tenfold.db.keys import create_key, revoke_key

pytestmark = pytest.mark.xdist_group("keys")
KEY = "a-key-for-the-default-project"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("keyed"), slots=1, api_key=KEY) as service:
        yield service


@pytest.fixture(scope="module")
def job(site):
    return site.evaluate(noisy_table(), models=[QUICK], labels={"owner": "default"})


@pytest.fixture(scope="module")
def waiting(site):
    """A job that stays unfinished."""
    return site.submit(site.request(noisy_table(), models=[{"name": "far", "external": True}]))


@pytest.fixture(scope="module")
def schedule(site, job):
    return site.http.post("/v1/schedules", json={"cron": "0 3 1 1 *", "job": job["request"]}).json()


@pytest.fixture
def visitor(site):
    with httpx.Client(base_url=site.url, trust_env=False, timeout=60) as client:
        yield client


@pytest.fixture
def views(job):
    tabs = ("", "/diagnostics", "/folds", "/setup", "/fold-scores.svg", "/splits.svg")
    downloads = ("/predictions", "/splits", "/job.json")
    return [f"/jobs/{job['id']}{each}" for each in tabs + downloads]


@pytest.fixture
def changes(job, waiting, schedule):
    actions = [f"/schedules/{schedule['id']}/{each}" for each in ("pause", "resume", "run")]
    return [f"/jobs/{waiting}/cancel", f"/new/{job['dataset']['id']}", *actions]


def key_for(site, project, read_only=False):
    return create_key(site.database, project, "", read_only)[1]


def sign_in(page, key):
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")


def test_signing_in_leads_to_the_page_asked_for_and_its_downloads(page, job):
    assert page.goto(f"/jobs/{job['id']}?metric=r2").status == 401
    sign_in(page, "not-the-key")
    expect(page.get_by_role("alert")).to_contain_text("unknown or revoked")
    sign_in(page, KEY)
    page.wait_for_url(f"**/jobs/{job['id']}?metric=r2")
    assert pictures_drawn(page) == [True, True]
    (cookie,) = page.context.cookies()
    assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Strict")
    assert KEY not in page.content()
    with page.expect_download() as download:
        page.get_by_role("link", name="splits.csv").click()
    assert len(download.value.path().read_text().splitlines()) == 1 + 5 * 200

    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("API key")).to_be_visible()
    assert not page.context.cookies()


def test_an_open_page_follows_another_tabs_key_and_its_revoking(page, site, job, schedule):
    key_id, key = create_key(site.database, "fresh", "", False)
    page.request.post("/sign-in", form={"key": KEY})
    ended = page.context.new_page()
    ended.goto(f"/jobs/{job['id']}/folds")
    page.goto("/")
    page.request.post("/sign-in", form={"key": key})
    for tab, text in ((page, "No jobs yet"), (ended, "There is no job")):
        refresh_now(tab)
        expect(tab.locator("main")).to_contain_text(text)
        expect(tab.locator(".project")).to_have_text("fresh")
    for path, text in (("/history", "No scores yet"), ("/schedules", "No schedules yet")):
        assert text in page.request.get(path).text()
    revoke_key(site.database, key_id)
    for tab in (page, ended):
        refresh_now(tab)
        expect(tab.get_by_label("API key")).to_be_visible()


def test_a_read_only_key_sees_no_actions(site, visitor, job, waiting, schedule):
    visitor.post("/sign-in", data={"key": key_for(site, "default", read_only=True)})
    jobs = [f"/jobs/{each}" for each in (waiting, job["id"])]
    for path in ("/", *jobs, "/schedules", f"/schedules/{schedule['id']}"):
        html = visitor.get(path).raise_for_status().text
        assert "default (read only)" in html
        assert re.findall('<form method="post" action="(.*?)"', html) == ["/sign-out"]
        assert not re.search('href="(/new|[^"]*/again)', html)
    assert visitor.get("/new").status_code == 403


def test_each_key_reaches_only_what_it_may(site, visitor, views, changes):
    def statuses(method, paths):
        return {visitor.request(method, path).status_code for path in paths}

    lists = ["/", "/history", "/viewer", "/schedules", "/new", "/datasets"]
    again = f"{views[0]}/again"
    assert statuses("GET", [*views, *lists, again]) == {401}
    assert statuses("POST", [*changes, "/uploads"]) == {401}
    visitor.post("/sign-in", data={"key": key_for(site, "other")})
    assert statuses("GET", [changes[-1].removesuffix("/run"), again]) == {404}
    assert "No job has the label" in visitor.get("/?label=owner").text
    assert statuses("GET", views) == statuses("POST", changes) == {404}
    visitor.post("/sign-in", data={"key": key_for(site, "default", read_only=True)})
    assert statuses("GET", views) == {200}
    assert statuses("GET", [again]) == {403}
    assert statuses("POST", [*changes, "/uploads"]) == {403}


def test_the_cookie_serves_neither_the_api_nor_other_sites(site, visitor, waiting, changes):
    visitor.post("/sign-in", data={"key": KEY})
    assert visitor.get("/").status_code == 200
    assert visitor.get("/v1/jobs").status_code == 401
    assert visitor.post(f"/v1/jobs/{waiting}/cancel").status_code == 401
    for headers in ({"Origin": "https://example.org"}, {"Sec-Fetch-Site": "same-site"}):
        for path in (*changes, "/uploads", "/sign-in", "/sign-out"):
            assert visitor.post(path, headers=headers).status_code == 403
    assert site.job(waiting)["finished_at"] is None


def test_revoking_a_key_ends_its_visit(site, visitor):
    key_id, key = create_key(site.database, "default", "", False)
    visitor.post("/sign-in", data={"key": key})
    assert visitor.get("/").status_code == 200
    revoke_key(site.database, key_id)
    assert visitor.get("/").status_code == 401


@pytest.mark.parametrize("back", ["//example.org", "/\\example.org", "https://example.org", "/\t/"])
def test_signing_in_never_leaves_the_site(visitor, back):
    assert visitor.post("/sign-in", data={"key": KEY, "back": back}).headers["Location"] == "/"
