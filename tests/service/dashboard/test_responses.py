"""What needs no browser: forms, errors, headers and the contents of plots."""

import subprocess
import sys
from uuid import uuid4

import numpy as np
import pandas as pd
import pytest

from harness.browsing import texts_in
from harness.jobs import QUICK, noisy_table
from tenfold.db.deployment import Deployment
from tenfold.jobs.exports import open_job
from tenfold.settings import Settings
from tenfold.storage.store import Store
from tenfold_service.dashboard import formats, split_roles

TABS = ("", "/diagnostics", "/folds", "/setup")


def test_every_page_opens_under_a_strict_policy(service):
    job = service.evaluate(noisy_table(), models=[QUICK], train_scores=True)
    paths = [f"/jobs/{job['id']}{tab}" for tab in TABS]
    for path in (*paths, "/?status=&label=", "/history", "/schedules", "/new", "/docs"):
        response = service.http.get(path)
        assert response.status_code == 200, response.text
        policy = response.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy
        assert "unsafe" not in policy


def test_a_job_that_never_got_its_data_has_pages(embedded):
    (path := embedded.files / f"{uuid4().hex}.csv").write_text("a,b\n1,2\n3,4\n")
    job = embedded.run({"dataset": {"uri": str(path), "target": "absent"}}, "failed")
    pages = [embedded.http.get(f"/jobs/{job['id']}{tab}") for tab in TABS]
    assert [each.status_code for each in pages] == [200, 409, 200, 200]
    assert job["error"]["code"] in pages[0].text
    assert "predictions.csv" not in pages[0].text
    assert f"absent in {path.name}" in embedded.http.get("/?status=failed").text


@pytest.mark.parametrize(
    ("path", "status", "code"),
    [
        ("/jobs/absent", 404, "job_not_found"),
        ("/new/absent", 404, "dataset_not_found"),
        ("/?status=done", 422, "invalid_request"),
        ("/?cursor=x", 422, "invalid_cursor"),
        ("/?label=a:%00", 422, "invalid_request"),
        ("/jobs/JOB?metric=rmse", 422, "unknown_metric"),
        ("/jobs/JOB?page=0", 422, "invalid_request"),
        ("/jobs/JOB/folds?model=absent", 422, "unknown_model"),
        ("/jobs/JOB/diagnostics?by=absent", 422, "There is no column"),
    ],
)
def test_an_error_is_a_page(embedded, credit, path, status, code):
    response = embedded.http.get(path.replace("JOB", credit["id"]))
    assert response.status_code == status
    assert response.headers["Content-Type"].startswith("text/html")
    assert code in response.text


def test_without_keys_another_services_cookie_is_ignored(embedded):
    assert embedded.http.get("/", headers={"Cookie": "tenfold_key=stale"}).status_code == 200


def opened(service, job):
    settings = Settings(home=service.settings["home"])
    deployment = Deployment(settings, service.database, Store(settings), None)
    return open_job(deployment, "default", job["id"])


def test_the_picture_of_the_splits_agrees_with_their_download(embedded):
    table = noisy_table().assign(day=np.random.default_rng(0).permutation(200))
    table.loc[5, "y"] = None
    cv = {"gap": 7, "final_test_size": 20}
    job = embedded.evaluate(table, roles={"time": "day"}, models=[QUICK], cv=cv)
    by_day = table.dropna().sort_values("day").index
    expected = pd.DataFrame(split_roles.UNUSED, range(5), by_day)
    expected[by_day[-20:]] = split_roles.FINAL
    for fold, row, role in embedded.table(job, "splits").itertuples(index=False):
        expected.loc[fold, row] = {"train": split_roles.TRAIN, "test": split_roles.TEST}[role]
    assert split_roles.roles_of(opened(embedded, job)).grid.tolist() == expected.to_numpy().tolist()


def test_plots_of_many_tiny_folds_say_what_they_leave_out(embedded):
    table = pd.concat([noisy_table()] * 5)
    options = {"models": [{"estimator": "Ridge"}], "cv": {"method": "leave_one_out"}}
    job = embedded.evaluate(table, **options)
    roles = split_roles.roles_of(opened(embedded, job)).grid
    assert ((roles == split_roles.TEST).sum(axis=1) == 1).all()

    def texts(name):
        return texts_in(embedded.http.get(f"/jobs/{job['id']}/{name}").content)

    assert {"Fold (12 of 1,000)", "Rows (200 of 1,000 shown)"} <= set(texts("splits.svg"))
    assert "Each of the first 200 folds" in texts("fold-scores.svg")
    assert texts("fold-scores.svg?metric=r2") == ["No single fold has a value of r2."]


def test_pages_stay_out_of_the_openapi_document(embedded):
    paths = embedded.http.get("/openapi.json").json()["paths"]
    others = {path for path in paths if not path.startswith("/v1/")}
    assert others == {"/healthz", "/readyz", "/metrics"}


def test_starting_does_not_import_matplotlib():
    check = "import sys, tenfold_service.app; sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.0, "0.0000"), (0.99994, "0.9999"), (3e-7, "3.00e-07"), (54321.5, "54,322")],
)
def test_a_score_keeps_its_leading_digits(value, text):
    assert formats.number(value).replace("\N{MINUS SIGN}", "-") == text


def test_a_signed_url_is_not_shown():
    assert formats.file_name("https://example.org/a/churn.csv?signature=x/y") == "churn.csv"
