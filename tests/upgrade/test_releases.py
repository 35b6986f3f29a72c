"""All that each release stored opens whole, and its unfinished jobs end with the right scores.

The zip files beside this one were written by `record.py`, run on each release. Never remake one.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge, SGDRegressor
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from harness.forms import Form, run
from harness.service import Service
from tests.upgrade.record import SLOW, table

RECORDS = sorted(Path(__file__).parent.glob("*.zip"))


@pytest.fixture(
    scope="module",
    params=[pytest.param(each, marks=pytest.mark.xdist_group(each.stem)) for each in RECORDS],
    ids=lambda record: record.stem,
)
def upgraded(request, tmp_path_factory):
    folder, urls = tmp_path_factory.mktemp("upgraded"), {}
    shutil.unpack_archive(request.param, folder)
    statements = (folder / "database.sql").read_text()
    if request.param.stem.endswith("postgres"):
        urls["database_url"] = request.getfixturevalue("postgres").new_database()
        urls["broker_url"] = request.getfixturevalue("redis").new_database()
        with psycopg.connect(urls["database_url"]) as database:
            database.execute(statements)
    else:
        with closing(sqlite3.connect(folder / "home/tenfold.db")) as database:
            database.executescript(statements)
    with Service(folder, **urls) as service:
        vars(service).update(json.loads((folder / "answers.json").read_text()))
        # Before any test adds to what is listed.
        service.answers_now = {path: service.http.get(path) for path in service.answers}
        yield service


def assert_holds(new, old, where):
    """Objects may have gained fields, and nothing else may differ."""
    if isinstance(old, dict):
        for key in old:
            assert_holds(new[key], old[key], f"{where}/{key}")
    elif isinstance(old, list):
        for at, pair in enumerate(zip(new, old, strict=True)):
            assert_holds(*pair, f"{where}/{at}")
    else:
        assert new == old, where


def test_every_answer_is_as_it_was(upgraded):
    for path, old in upgraded.answers.items():
        new = upgraded.answers_now[path].raise_for_status()
        if "json" in new.headers["content-type"]:
            assert_holds(new.json(), json.loads(old), path)
        else:
            assert new.text == old


def test_ended_jobs_open_in_the_dashboard(upgraded):
    for name in ("gated", "grid", "final test", "failed", "scheduled"):
        for page in ("", "/diagnostics", "/folds", "/setup"):
            assert upgraded.http.get(f"/jobs/{upgraded.jobs[name]}{page}").status_code == 200


def test_an_ended_job_runs_again_from_the_form_and_old_defaults_give_its_scores(upgraded):
    for name in ("grid", "final test"):
        old = upgraded.job(upgraded.jobs[name])
        page = upgraded.http.get(path := f"/jobs/{old['id']}/again").text
        assert "That job ran on Tenfold 0." in page
        entries = Form(page).entries
        assert run(upgraded, path, entries)["request"] == old["request"]
        new = run(upgraded, path, [*entries, ("/missing_indicators", "false")])
        for was, now in zip(old["results"], new["results"], strict=True):
            for metric, score in was["scores"].items():
                assert now["scores"][metric]["value"] == pytest.approx(score["value"])


def by_hand(estimator, rows=slice(None)):
    frame, cv = table().iloc[rows], KFold(6, shuffle=True, random_state=0)
    return cross_val_score(estimator, frame[["x0", "x1", "x2"]], frame["y"], cv=cv, scoring="r2")


def auto(estimator):
    imputer = SimpleImputer(strategy="median", add_indicator=True)
    return make_pipeline(imputer, StandardScaler(), estimator)


def fold_scores(service, job, model):
    return [fold["scores"]["r2"] for fold in service.folds(job, model=model)]


def test_the_running_job_ends_with_the_right_scores(upgraded):
    job = upgraded.wait(upgraded.jobs["running"])
    assert job["progress"]["done"] == job["progress"]["total"] == 18
    rows = sorted(upgraded.table(job, "splits", fold=0)["row"])
    descent = make_pipeline(SimpleImputer(), SGDRegressor(**SLOW["params"], random_state=0))
    assert fold_scores(upgraded, job, "SGDRegressor") == pytest.approx(by_hand(descent, rows))

    # No score mixes the defaults of two releases.
    again = upgraded.run(job["request"])
    for old, new in zip(job["results"], again["results"], strict=True):
        assert old["scores"]["r2"]["value"] == pytest.approx(new["scores"]["r2"]["value"])
    assert job["final_test"]["rows"] == 30
    assert job["final_test"]["scores"] == again["final_test"]["scores"]


def test_the_queued_job_runs(upgraded):
    job = upgraded.wait(upgraded.jobs["queued"])
    assert fold_scores(upgraded, job, "Ridge") == pytest.approx(by_hand(auto(Ridge())))


def test_posted_predictions_are_kept_and_the_rest_awaited(upgraded):
    job_id = upgraded.jobs["awaiting"]
    assert upgraded.job(job_id)["progress"]["done"] == 6
    ridge = upgraded.wait(upgraded.jobs["queued"])
    body = upgraded.table(ridge, "predictions").to_parquet()
    upgraded.http.post(f"/v1/jobs/{job_id}/predictions?model=awaited", content=body)
    job = upgraded.wait(job_id)
    posted = by_hand(make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), Ridge()))
    assert fold_scores(upgraded, job, "posted") == pytest.approx(posted)
    assert fold_scores(upgraded, job, "awaited") == fold_scores(upgraded, ridge, "Ridge")


def test_the_schedule_runs_against_its_earlier_run(upgraded):
    [schedule] = upgraded.items("/v1/schedules")
    job = upgraded.wait(upgraded.http.post(f"/v1/schedules/{schedule['id']}/run").json()["id"])
    assert job["request"]["dataset"]["positive_label"] == "rare"
    assert job["gate"]["passed"]
    assert job["gate"]["checks"][0]["reference"]["job_id"] == upgraded.jobs["scheduled"]
