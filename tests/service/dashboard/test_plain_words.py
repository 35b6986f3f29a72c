"""What the lists and a job's pages say, and what they forgive. None of it needs a browser."""

import re
from html import unescape
from urllib.parse import unquote
from uuid import uuid4

import numpy as np
import pytest

from harness.jobs import QUICK, churn_table, noisy_table
from harness.servers import wait_for
from tenfold.spec.job import Job
from tenfold_service.dashboard.leaderboard import Leaderboard

OUTSIDE = {"name": "far", "external": True}


def text_of(service, path, **query):
    html = service.http.get(path, params=query or None, follow_redirects=True).text
    return " ".join(unescape(re.sub("<[^>]*>", " ", html.replace("<wbr>", ""))).split())


def listed(service, **query):
    return re.findall(r'id="job-(\w+)', service.http.get("/", params=query).text)


@pytest.fixture(scope="module")
def compared(embedded):
    """The worse model comes first in the request."""
    models = [QUICK, {"estimator": "Ridge"}]
    labels = {(key := uuid4().hex): "North East", f"{key}-raw": " padded", f"{key}-blank": ""}
    return embedded.evaluate(noisy_table(), models=models, metrics=["mae", "r2"], labels=labels)


def test_a_comparison_names_the_winner_first_and_says_which_way_is_better(embedded, compared):
    for metric, way in (("mae", "Lower"), ("r2", "Higher")):
        text = text_of(embedded, f"/jobs/{compared['id']}", metric=metric)
        assert "Ridge is better" in text
        assert f"{way} {metric} is better." in text
    job = Job(**compared)
    stored = next(each for each in job.comparisons if each.metric == "mae")
    stored.better = None  # As 0.1.0 stored it.
    (shown,) = Leaderboard.of(job, "mae", 1).comparisons
    assert (shown.a, shown.better, shown.difference) == ("Ridge", "Ridge", -stored.difference)
    assert shown.interval.low < shown.difference < shown.interval.high < 0


def test_the_page_and_the_report_open_with_the_same_summary(embedded, compared):
    tree, ridge = (each["scores"]["mae"]["value"] for each in compared["results"])
    for path in (f"/jobs/{compared['id']}", f"/v1/jobs/{compared['id']}/report"):
        opening = text_of(embedded, path).partition("Leaderboard")[0]
        assert f"Ridge is best, with mae {ridge:.2f}; its lead" in opening
        assert f"{tree - ridge:.2f} over DecisionTreeRegressor is more than noise" in opening


def test_a_failed_model_shows_its_error_on_the_board_and_in_the_list(embedded):
    broken = {"estimator": "KNeighborsRegressor", "params": {"n_neighbors": 190}}
    labels = {"broken": uuid4().hex}
    job = embedded.evaluate(noisy_table(), models=[broken, QUICK], labels=labels, status="failed")
    text = text_of(embedded, f"/jobs/{job['id']}")
    assert "is the only one of 2 with a score" in text
    assert f"KNeighborsRegressor {job['results'][0]['error']['detail'][:30]}" in text
    assert job["error"]["detail"][:30] in text_of(embedded, "/", label=labels["broken"])
    assert embedded.http.get(f"/jobs/{job['id']}/fold-scores.svg").status_code == 200
    assert embedded.http.get(f"/jobs/{job['id']}/diagnostics").text.count('class="plot"') == 3


def test_a_long_leaderboard_is_paged_in_rank_order(embedded):
    grid = {"estimator": "Ridge", "grid": {"alpha": list(range(45, 0, -1))}}
    job = embedded.evaluate(noisy_table(), models=[grid])
    path, names = [f"/jobs/{job['id']}"], []
    while path:
        html = embedded.http.get(unescape(path[0])).text
        names += map(unquote, re.findall(r'diagnostics\?model=([^"]*)', html))
        path = re.findall('href="([^"]*)">Next', html)
    assert names == [r["model"] for r in sorted(job["results"], key=lambda r: r["rank"])]
    assert html.count('data-name="Difference"') == 5


def test_results_name_the_positive_class_and_the_group(embedded):
    table = churn_table().assign(shop=np.arange(300) % 30)
    models = [{"estimator": "GaussianNB"}]
    job = embedded.evaluate(table, "churned", roles={"group": "shop"}, models=models)
    assert "positive class yes · grouped by shop" in text_of(embedded, f"/jobs/{job['id']}")
    diagnostics = text_of(embedded, f"/jobs/{job['id']}/diagnostics")
    assert "yes (positive)" in diagnostics
    assert "f1 can differ" in diagnostics


@pytest.mark.parametrize(
    "typed",
    ["KEY: North East ", "KEY = north east", "KEY North East", "KEY", "KEY:", "KEY-raw: padded"],
)
def test_a_label_is_found_however_it_is_typed(embedded, compared, typed):
    typed = typed.replace("KEY", min(compared["request"]["labels"]))
    assert listed(embedded, label=[typed, " "]) == [compared["id"]]
    assert compared["id"] in embedded.http.get("/history", params={"label": typed}).text


@pytest.mark.parametrize("path", ["/", "/history"])
def test_a_label_that_fits_none_or_several_is_said_beside_its_box(embedded, compared, path):
    assert "No job has the label absent" in text_of(embedded, path, label="absent")
    key = uuid4().hex
    for value in "ab":
        embedded.run(compared["request"] | {"labels": {key: value}})
    assert f"Choose one: {key}:a {key}:b" in text_of(embedded, path, label=key)


def test_a_mistyped_address_gives_a_browser_a_page_and_a_program_a_problem(embedded):
    def answer(path, accept):
        response = embedded.http.get(path, headers={"Accept": accept})
        return response.status_code, response.headers["Content-Type"].partition(";")[0]

    assert answer("/histroy", "text/html") == (404, "text/html")
    assert answer("/sign-out", "text/html") == (405, "text/html")
    assert answer("/histroy", "*/*") == (404, "application/problem+json")
    assert answer("/v1/job", "text/html") == (404, "application/problem+json")
    assert '"/history">Open the page without' in embedded.http.get("/history?since=May").text
    assert embedded.http.get("/jobs").headers["Location"] == "/"


def test_a_stuck_job_says_why_and_once_cancelled_shows_its_finished_models(embedded):
    labels = {"stuck": uuid4().hex}
    job_id = embedded.submit(
        embedded.request(noisy_table(), models=[OUTSIDE, QUICK], labels=labels)
    )
    wait_for(lambda: embedded.job(job_id)["progress"]["done"] == 5)
    reason = wait_for(lambda: embedded.job(job_id)["waiting_for"])
    assert f"Waiting for: {reason[:20]}" in text_of(embedded, "/", label=labels["stuck"])
    embedded.http.post(f"/jobs/{job_id}/cancel")
    assert "predictions.csv" in text_of(embedded, f"/jobs/{job_id}")
    html = embedded.http.get(f"/jobs/{job_id}/diagnostics").raise_for_status().text
    assert re.findall('<option value="([^"]*)" selected', html) == ["DecisionTreeRegressor"]
    assert "None" not in re.sub('"data:[^"]*"', "", html)


def test_a_busy_schedule_says_so_in_place_and_lists_its_past_runs(embedded):
    body = {"cron": "0 3 1 1 *", "job": embedded.request(noisy_table(), models=[OUTSIDE])}
    here = f"/schedules/{embedded.http.post('/v1/schedules', json=body).json()['id']}"
    jobs = []
    for origin in ("", "?own_page=true"):
        jobs.append(embedded.http.post(f"{here}/run").headers["Location"])
        back = embedded.http.post(f"{here}/run{origin}").headers["Location"]
        assert back.startswith(f"{here}?" if origin else "/schedules?")
        assert "No run was started" in text_of(embedded, back)
        embedded.http.post(f"{jobs[-1]}/cancel")
        assert "No run was started" not in text_of(embedded, back)
    past = embedded.http.get(here).text.partition('id="runs"')[2]
    assert re.findall(r'href="(/jobs/\w+)', past) == jobs[::-1]
    assert past.count("Cancelled") == 2
    embedded.http.delete(f"/v1{here}")


def test_run_now_says_in_place_that_a_schedule_has_lost_its_dataset(embedded):
    job = embedded.request(noisy_table().assign(own=uuid4().hex), models=[QUICK])
    created = embedded.http.post("/v1/schedules", json={"cron": "0 3 1 1 *", "job": job})
    here = f"/schedules/{created.json()['id']}"
    embedded.http.delete(f"/v1/datasets/{job['dataset']['id']}").raise_for_status()
    back = embedded.http.post(f"{here}/run?own_page=true").headers["Location"]
    assert "its dataset has been deleted" in text_of(embedded, back)
    embedded.http.delete(f"/v1{here}")
