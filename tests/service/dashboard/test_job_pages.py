"""What a browser shows of a job, against what the API says of it."""

import base64
from uuid import uuid4

import numpy as np
import pandas as pd
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from harness.browsing import (
    PHONE,
    number_in,
    pictures_drawn,
    refresh_now,
    rows_of,
    texts_in,
)
from harness.jobs import QUICK, noisy_table
from harness.servers import wait_for


def shown(value):
    return pytest.approx(value, abs=5e-5, rel=5e-4)


def test_results_show_the_numbers_of_the_api(page, credit):
    page.goto(f"/jobs/{credit['id']}")
    page.get_by_role("link", name="accuracy", exact=True).click()
    page.wait_for_url("**metric=accuracy*")

    results = sorted(credit["results"], key=lambda result: result["rank"])
    for row, result in zip(rows_of(page, "Leaderboard"), results, strict=True):
        score = result["scores"]["accuracy"]
        assert row[:2] == [str(result["rank"]), result["model"]]
        assert number_in(row[2]) == shown(score["value"])
        low, high = map(number_in, row[3].split(" to "))
        assert (low, high) == shown((score["interval"]["low"], score["interval"]["high"]))
        assert number_in(row[4]) == shown(result["scores"]["roc_auc"]["value"])
    gaps = [c for c in credit["comparisons"] if c["metric"] == "accuracy"]
    pairs = {(c["a"], c["b"])[:: -1 if c["difference"] < 0 else 1]: c for c in gaps}
    differences = {(a, b): number_in(gap) for a, b, gap, *_ in rows_of(page, "Comparisons")}
    assert differences == shown({names: abs(pair["difference"]) for names, pair in pairs.items()})
    final = {metric: number_in(value) for metric, value, _ in rows_of(page, "Final test")}
    assert final == shown({m: s["value"] for m, s in credit["final_test"]["scores"].items()})
    assert page.locator("#gate .badge").all_inner_texts() == ["Passed", "Failed"]
    assert credit["findings"]
    for finding in credit["findings"]:
        expect(page.locator("#findings")).to_contain_text(finding["message"])
    assert pictures_drawn(page) == [True, True]


def test_the_other_tabs_show_the_numbers_of_the_api(page, site, credit):
    page.goto(f"/jobs/{credit['id']}")
    page.get_by_role("link", name="DecisionTreeClassifier").click()
    page.get_by_label("Break down by").select_option("Records")
    page.get_by_role("button", name="Show").click()
    page.wait_for_url("**by=Records")
    query = {"model": "DecisionTreeClassifier", "by": "Records"}
    report = site.http.get(f"/v1/jobs/{credit['id']}/diagnostics", params=query).json()
    matrix = [list(map(number_in, row[1:])) for row in rows_of(page, "Confusion matrix")]
    assert matrix == report["confusion_matrix"]
    segments = {row[0]: number_in(row[1]) for row in rows_of(page, "Breakdown")}
    assert segments == {each["value"]: each["rows"] for each in report["by"]["segments"]}
    assert pictures_drawn(page) == [True] * 8

    page.goto(f"/jobs/{credit['id']}/folds")
    scores = [number_in(row[2]) for row in rows_of(page, "Folds")]
    assert scores == shown([fold["scores"]["roc_auc"] for fold in site.folds(credit)])
    page.goto(f"/jobs/{credit['id']}/setup")
    assert rows_of(page, "Preprocessing") == [list(e.values()) for e in credit["preprocessing"]]


def waiting_job(site, **fields):
    """External models let a test decide when the job moves on."""
    models = [{"name": name, "external": True} for name in "ab"]
    job = {"id": site.submit(site.request(noisy_table(), models=models, **fields))}
    wait_for(lambda: site.job(job["id"])["progress"]["total"])
    return job


def test_progress_is_live_and_leaves_the_focus_alone(page, site):
    label = uuid4().hex
    job = waiting_job(site, labels={"live": label})
    page.goto(f"/?label=live:{label}")
    page.locator("a.title").focus()
    page.locator("time").evaluate("each => getSelection().selectAllChildren(each)")
    detail = page.context.new_page()
    detail.goto(f"/jobs/{job['id']}")
    expect(detail.get_by_text("0 of 10 folds")).to_be_visible()
    tested = site.table(job, "splits").query("role == 'test'")[["fold", "row"]]
    predictions = tested.assign(predicted=0.5).to_csv(index=False)
    for model, text in (("a", "5 of 10 folds"), ("b", "Succeeded")):
        path = f"/v1/jobs/{job['id']}/predictions?model={model}"
        site.http.post(path, content=predictions).raise_for_status()
        for each in (page, detail):
            refresh_now(each)
            expect(each.locator("main")).to_contain_text(text)
    expect(page.locator("a.title")).to_be_focused()
    assert page.evaluate("getSelection().toString()") == page.locator("time").inner_text()
    assert [row[1] for row in rows_of(detail, "Leaderboard")] == ["a", "b"]


def test_a_page_says_while_it_is_stale_and_can_cancel_its_job(page, site):
    job = waiting_job(site)
    page.goto(f"/jobs/{job['id']}")
    page.set_viewport_size({"width": 360, "height": 300})
    page.locator("#downloads").scroll_into_view_if_needed()
    page.context.set_offline(True)
    refresh_now(page)
    expect(page.get_by_text("stopped updating")).to_be_in_viewport()
    page.context.set_offline(False)
    refresh_now(page)
    expect(page.get_by_text("stopped updating")).to_be_hidden()
    page.get_by_role("button", name="Cancel job").click()
    expect(page.get_by_text("This job was cancelled")).to_be_visible()
    assert site.job(job["id"])["status"] == "cancelled"


def test_users_text_stays_text(page, site):
    text = '<b id="x">$\\frac{a$ & 東京\x01'
    classes = np.where(np.arange(60) % 3, "plain", "<i>$_$")
    table = pd.DataFrame({f"{text}1": np.arange(60) % 7, f"{text}2": classes})
    models = [{"estimator": "GaussianNB", "name": text}, {"estimator": "DummyClassifier"}]
    request = site.request(table, f"{text}2", models=models, labels={text: text})
    job = site.run(request)
    here = f"/jobs/{job['id']}"
    form = f"/new/{request['dataset']['id']}"
    for path in ("/", form, here, f"{here}/folds", f"{here}/setup", f"{here}/diagnostics"):
        page.goto(path)
        assert text in page.locator("main").text_content()
        assert page.locator("b, i").count() == 0
        assert all(pictures_drawn(page))

    curve = page.locator("img.plot").first.get_attribute("src").partition(",")[2]
    assert any(each.startswith("<i>$_$ (") for each in texts_in(base64.b64decode(curve)))
    assert text.replace("\x01", " ") in texts_in(site.http.get(f"{here}/fold-scores.svg").content)
    page.locator(".label").click()
    expect(page.locator("a.title")).to_have_attribute("href", here)


def test_pages_fit_a_phone_and_pass_the_accessibility_rules(page, site, credit):
    body = {"cron": "0 3 1 1 *", "job": site.request(noisy_table(), models=[QUICK])}
    schedule = site.http.post("/v1/schedules", json=body).headers["Location"].removeprefix("/v1")
    site.http.post(f"{schedule}/run")
    here = f"/jobs/{credit['id']}"
    labelled = f"label=suite:{credit['request']['labels']['suite']}"
    page.set_viewport_size(PHONE)
    for path in (
        *(here + tab for tab in ("", "/diagnostics?by=Age", "/folds", "/setup", "/again", "x")),
        *(
            f"/?{labelled}",
            f"/history?{labelled}",
            "/schedules",
            schedule,
            "/new",
            "/datasets",
        ),
    ):
        page.goto(path)
        page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"], path
        cut = "all => all.filter(e => e.scrollWidth > e.clientWidth).map(e => e.ariaLabel)"
        assert page.locator(".scroll").evaluate_all(cut) == [], path
        audit = Axe().run(page)
        assert audit.violations_count == 0, audit.generate_report()
    site.http.delete(f"/v1{schedule}")


def test_a_schedule_is_paused_resumed_and_run_and_its_scores_make_a_history(page, site):
    name = f"<b>{uuid4().hex}"
    gate = [{"metric": "r2", "min": 1}]
    job = site.request(noisy_table(), models=[QUICK], labels={"nightly": name}, gate=gate)
    body = {"cron": "0 3 1 1 *", "name": name, "job": job}
    path = site.http.post("/v1/schedules", json=body).headers["Location"]
    page.goto("/schedules")
    page.get_by_role("button", name=f"Pause {name}").focus()
    newer = site.http.post("/v1/schedules", json=body | {"name": "newer"}).headers["Location"]
    refresh_now(page)
    expect(page.get_by_role("button", name="Pause newer")).to_be_visible()
    for following, paused in (("Resume", True), ("Pause", False)):
        page.keyboard.press("Enter")
        expect(page.get_by_role("button", name=f"{following} {name}")).to_be_focused()
        assert [site.http.get(each).json()["paused"] for each in (path, newer)] == [paused, False]
    site.http.delete(newer)
    jobs = []
    for _ in range(2):
        page.get_by_role("button", name=f"Run now: {name}").click()
        page.wait_for_url("**/jobs/*")
        jobs.append(site.wait(page.url.rpartition("/")[2]))
        page.goto("/schedules")
    expect(page.get_by_role("listitem").filter(has_text=name)).to_contain_text("Gate failed")

    page.get_by_role("link", name=f"nightly:{name}").click()
    page.get_by_label("Metric").select_option("mae")
    page.get_by_label("Since").fill("2020-01-01")
    page.get_by_role("button", name="Filter").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("History of mae")
    values = [number_in(row[3]) for row in rows_of(page, "Scores")]
    assert values == shown([job["results"][0]["scores"]["mae"]["value"] for job in jobs])
    assert page.locator(".legend li").all_inner_texts() == ["DecisionTreeRegressor", "Gate failed"]
    page.go_back()
    expect(page.get_by_label("Since")).to_have_value("")
    page.locator(".chart a").first.click()
    page.wait_for_url(f"**/jobs/{jobs[-1]['id']}*")
    site.http.delete(path)


def test_the_explorer_shows_the_api_and_can_call_it(page):
    page.goto("/docs")
    expect(page.get_by_text("OAS 3.1")).to_be_visible()
    operation = page.locator("#operations-service-check_alive")
    operation.get_by_role("button").first.click()
    operation.get_by_role("button", name="Try it out").click()
    operation.get_by_role("button", name="Execute").click()
    expect(operation.locator(".live-responses-table")).to_contain_text('"status": "ok"')
