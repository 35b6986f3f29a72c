"""The dashboard in use, on Postgres: by keyboard and mouse while it changes, and in Firefox."""

import random
from itertools import count
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from harness.browsing import chromium, refresh_now, rows_of
from harness.firefox import FIREFOX, firefox
from harness.jobs import QUICK, noisy_table
from tenfold.db.keys import create_key, revoke_key
from tests.conftest import shared_service

KEY = "a-key-for-the-default-project"
OUTSIDE = {"name": "far", "external": True}
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def site(tmp_path_factory, postgres, redis):
    urls = {"database_url": postgres.new_database(), "broker_url": redis.new_database()}
    with shared_service(tmp_path_factory, slots=1, api_key=KEY, **urls) as service:
        yield service


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser, site):
    faults = []
    with browser.new_context(base_url=site.url, viewport={"width": 1000, "height": 500}) as context:
        context.on("weberror", lambda error: faults.append(error.error))
        context.request.post("/sign-in", form={"key": KEY})
        yield context.new_page()
    assert not faults


@pytest.fixture(scope="module")
def quick(site):
    return site.request(noisy_table(), models=[QUICK], cv={"n_splits": 2})


@pytest.fixture
def add_schedule(site, quick):
    numbers, made = count(), []

    def add():
        body = {"cron": "0 3 1 1 *", "name": f"Number {next(numbers)}.", "job": quick}
        made.append(site.http.post("/v1/schedules", json=body).headers["Location"])

    yield add
    for path in made:
        site.http.delete(path)


def paused(site):
    return [each["name"] for each in site.items("/v1/schedules") if each["paused"]]


def test_tab_goes_down_the_list_while_jobs_arrive_and_end(page, site, quick):
    request = quick | {"labels": {"tab": uuid4().hex}}
    first = [site.submit(request) for _ in range(4)]
    page.goto(f"/?label={request['labels']['tab']}")
    page.locator("a.title").first.focus()
    for job_id in reversed(first):
        arrived = site.submit(request)
        refresh_now(page)
        expect(page.locator(f"#job-{arrived}")).to_be_attached()
        expect(page.locator(f"#job-{job_id} a.title")).to_be_focused()
        for _ in ("its label", "the next job"):
            page.keyboard.press("Tab")


def test_a_click_that_spans_a_refresh_counts(page, site, quick):
    job_id = site.submit(quick | {"models": [OUTSIDE]})
    page.goto("/")
    page.locator(f"#job-{job_id} a.title").hover()
    page.mouse.down()
    site.http.post(f"/v1/jobs/{job_id}/cancel")
    for _ in range(2):  # The second is asked for only when the first has been dealt with.
        page.wait_for_event("requestfinished")
    page.mouse.up()
    page.wait_for_url(f"**/jobs/{job_id}")


def test_an_unsent_filter_outlasts_a_refresh(page, site, quick):
    job_id = site.submit(quick | {"models": [OUTSIDE]})
    page.goto("/")
    page.get_by_label("Label").fill("half typed")
    page.get_by_label("Status").select_option("failed")
    site.http.post(f"/v1/jobs/{job_id}/cancel")
    expect(page.locator(f"#job-{job_id}")).to_contain_text("Cancelled")
    expect(page.get_by_label("Label")).to_have_value("half typed")
    expect(page.get_by_label("Status")).to_have_value("failed")


def test_no_other_schedule_slides_under_the_pointer(page, site, add_schedule):
    for _ in range(2):
        add_schedule()
    page.goto("/schedules")
    page.get_by_role("button", name="Pause Number 1.").hover()
    add_schedule()
    site.http.patch(f"/v1/schedules/{site.items('/v1/schedules')[-1]['id']}", json={"name": "Seen"})
    refresh_now(page)
    expect(page.get_by_role("link", name="Seen")).to_be_visible()
    for clicks in (1, 2):
        page.mouse.down(click_count=clicks)
        page.mouse.up(click_count=clicks)
        expect(page.get_by_role("button", name="Resume Number 1.")).to_be_visible()
    page.mouse.move(0, 0)
    expect(page.get_by_role("link", name="Number 2.")).to_be_visible()
    assert paused(site) == ["Number 1."]


def test_pause_stays_put_and_an_outage_is_said_in_view(page, site, add_schedule):
    for _ in range(15):
        add_schedule()
    page.goto("/schedules")
    page.get_by_role("button", name="Pause Number 0.").focus()
    scrolled = page.evaluate("scrollY")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Resume Number 0.")).to_be_focused()
    assert abs(page.evaluate("scrollY") - scrolled) < 5 < scrolled
    site.api.kill()
    try:
        page.keyboard.press("Enter")
        expect(page.get_by_text("stopped updating")).to_be_in_viewport()
    finally:
        site.start_api()
    expect(page.get_by_text("stopped updating")).to_be_hidden()
    assert paused(site) == ["Number 0."]


def test_a_tab_left_alone_follows_the_other_tabs_key(page, site, quick):
    page.goto(f"/jobs/{site.run(quick)['id']}/folds")
    key_id, key = create_key(site.database, "other", "", False)
    second = page.context.new_page()
    second.goto("/")
    second.get_by_role("button", name="Sign out").click()
    second.get_by_label("API key").fill(key)
    second.keyboard.press("Enter")
    expect(page.locator(".project")).to_have_text("other")
    expect(page.locator("main")).to_contain_text("There is no job")
    revoke_key(site.database, key_id)
    for tab in (page, second):
        expect(tab.get_by_label("API key")).to_be_visible()


def test_back_shows_the_filters_of_the_page_that_it_returns_to(page):
    page.goto("/?status=failed")
    page.get_by_label("Status").select_option("running")
    page.get_by_label("Label").fill("a:b")
    page.keyboard.press("Enter")
    page.wait_for_url("**running*")
    page.go_back()
    expect(page.get_by_label("Status")).to_have_value("failed")
    expect(page.get_by_label("Label")).to_have_value("")


def test_a_race_and_early_stopping_are_shown(page, site):
    boosted = {"estimator": "LGBMRegressor", "early_stopping": {"rounds": 3}}
    models = [{"estimator": "Ridge"}, {"estimator": "DummyRegressor"}, QUICK, boosted]
    job = site.evaluate(noisy_table(), models=models, cv={"n_splits": 10}, race=True)
    stopped = {r["model"]: r["stopped_after"] for r in job["results"] if r["stopped_after"]}
    assert stopped
    page.goto(f"/jobs/{job['id']}")
    expect(page.locator("#summary")).to_contain_text("Ridge wins the race")
    assert {row[1]: row[2] for row in rows_of(page, "Leaderboard")[-len(stopped) :]} == {
        model: f"Stopped by the race after {folds} folds" for model, folds in stopped.items()
    }
    for path in ("/fold-scores.svg", "/diagnostics", "/report.html", "/predictions"):
        assert page.request.get(f"/jobs/{job['id']}{path}").ok
    page.goto(f"/jobs/{job['id']}/folds?model=LGBMRegressor")
    rounds = [str(fold["rounds"]) for fold in site.folds(job, model="LGBMRegressor")]
    assert page.locator("[data-name='Rounds kept']").all_inner_texts() == rounds


MORPHING = """async (pairs) => {
  const { morph } = await import("/static/morph.js");
  const list = (html) => Object.assign(document.createElement("div"), { innerHTML: html });
  return pairs.map(([before, after, kept]) => {
    const old = document.body.appendChild(list(before));
    old.querySelector("details").open = true;
    const focused = old.querySelector(`#${kept} a`);
    focused.focus();
    morph(old, list(after));
    const same = old.innerHTML === list(after.replace("<details", "<details open")).innerHTML;
    const held = same && document.activeElement === focused;
    old.remove();
    return held;
  });
}"""


def test_any_change_of_a_list_is_followed_exactly_and_keeps_focus_and_open_details(page):
    chance = random.Random(0)

    def some_rows(kept):
        parts = []
        for row in range(8):
            parts.append(chance.choice(["", " ", "text", "<p>note</p>", "<hr> "]))
            if row == kept or chance.random() < 0.5:
                badge = chance.choice(["", '<b class="x">1</b>', "<b>2</b> "])
                parts.append(
                    f'<div id="r{row}">{badge}<a href="/{row}">{chance.random()}</a></div>'
                )
        return f"<details>{chance.random()}</details>{''.join(parts)}"

    page.goto("/viewer")
    pairs = [(some_rows(n % 8), some_rows(n % 8), f"r{n % 8}") for n in range(500)]
    held = page.evaluate(MORPHING, pairs)
    assert [pair for pair, ok in zip(pairs, held, strict=True) if not ok][:1] == []


@pytest.mark.skipif(FIREFOX is None, reason="Firefox is not on the PATH")
def test_in_firefox_back_shows_the_pages_own_filters_and_pause_stays_put(site, quick, add_schedule):
    job_id = site.run(quick | {"models": [QUICK, {"estimator": "Ridge"}]})["id"]
    add_schedule()
    fields = "[...new FormData(document.querySelector('form.filters'))]"
    with firefox() as tab:
        tab.goto(site.url)
        tab.type("[name=key]", KEY)
        tab.click("main button")
        tab.wait_until("document.querySelector('.project')")
        for path, name, typed in (
            ("/", "status", "failed"),
            ("/", "label", "a:b"),
            ("/history", "model", "Ridge"),
            (f"/jobs/{job_id}/folds", "model", "Ridge"),
        ):
            tab.goto(site.url + path)
            before = tab.evaluate(fields)
            tab.type(f"[name={name}]", typed)
            tab.click("form.filters button")
            tab.wait_until("location.search")
            assert [name, typed] in tab.evaluate(fields)
            tab.back()
            tab.wait_until("!location.search")
            assert tab.evaluate(fields) == before
        tab.goto(f"{site.url}/schedules")
        tab.click("[data-in-place] button")
        tab.wait_until("document.activeElement.innerText === 'Resume' && !location.hash")
    assert paused(site) == ["Number 0."]
