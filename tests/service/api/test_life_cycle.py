"""Submitting, polling, listing, cancelling and deleting."""

from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import numpy as np
import pytest

from harness.jobs import ENDLESS, QUICK, SLOW, noisy_table
from harness.servers import wait_for
from harness.tables import rdataset
from tenfold.spec.job import Job


def tasks_of(service, job):
    """The size of each Celery task that ran folds. The last is logged just after the job ends."""

    def ended():
        return [each for each in service.events("unit_ended") if each["job_id"] == job["id"]]

    wait_for(lambda: any(each["kind"] == "advance" for each in ended()))
    return [each["folds"] for each in ended() if each["kind"] == "run"]


def test_only_a_dataset_is_needed_and_the_echo_gives_the_same_numbers(service):
    table = rdataset("modeldata", "credit_data").head(300)
    table.to_csv(path := service.files / "credit.csv", index=False)
    response = service.http.post(
        "/v1/jobs", json={"dataset": {"uri": str(path), "target": "Status"}}
    )
    assert response.status_code == 202
    assert response.headers["Location"] == f"/v1/jobs/{response.json()['id']}"
    Job.model_validate(response.json())
    job = service.wait(response.json()["id"])

    assert Job.model_validate(job).dataset.rows == 300
    echo = job["request"]
    assert (echo["task"], echo["metrics"]) == ("classification", ["roc_auc", "accuracy", "f1"])
    assert echo["dataset"]["sha256"] == job["dataset"]["sha256"]
    assert echo["dataset"]["positive_label"] == "bad"
    assert {each["column"] for each in job["preprocessing"]} == set(table) - {"Status"}
    assert job["versions"]["scikit-learn"]
    assert sorted(result["rank"] for result in job["results"]) == [1, 2]

    table.head(100).to_csv(path, index=False)
    again = service.run(echo | {"cache": False})
    assert again["request"] == echo | {"cache": False}
    assert [r["scores"] for r in again["results"]] == [r["scores"] for r in job["results"]]


def test_a_slow_fold_is_its_own_task(service):
    job = service.evaluate(noisy_table(), models=[SLOW], cv={"n_splits": 4}, cache=False)
    assert min(fold["fit_seconds"] for fold in service.folds(job)) > 0.2
    assert tasks_of(service, job) == [1, 1, 1, 1]


def test_short_folds_are_packed_and_each_has_its_row(service):
    job = service.evaluate(
        noisy_table(), models=[QUICK], cv={"method": "leave_one_out"}, cache=False
    )
    assert job["results"][0]["engine"] == "refit"
    assert [fold["fold"] for fold in service.folds(job, limit=70)] == list(range(200))
    assert len(tasks_of(service, job)) < 50


def test_a_running_job_can_be_polled_and_cancelled(service):
    job_id = service.submit(service.request(noisy_table(), models=[ENDLESS]))
    path = f"/v1/jobs/{job_id}"
    wait_for(lambda: service.job(job_id)["progress"]["total"])
    running = service.http.get(path, params={"wait": 0.05})
    assert (running.json()["status"], running.headers["Retry-After"]) == ("running", "1")
    unchanged = {"If-None-Match": running.headers["ETag"]}
    assert service.http.get(path, headers=unchanged).status_code == 304
    assert service.http.get(f"{path}/predictions").json()["code"] == "job_not_ready"
    assert len(service.table({"id": job_id}, "splits", fold=1)) == 200

    with ThreadPoolExecutor() as pool:
        waiter = pool.submit(service.job, job_id, wait=100)
        assert service.http.post(f"{path}/cancel").json()["status"] == "cancelled"
        assert waiter.result(timeout=50)["status"] == "cancelled"
    assert service.http.post(f"{path}/cancel").status_code == 200
    ended = service.http.get(path, headers=unchanged)
    assert (ended.status_code, "Retry-After" in ended.headers) == (200, False)
    # Both workers were in fits that never end, so this runs only if they were stopped.
    done = service.evaluate(noisy_table(), models=[QUICK])
    assert service.http.post(f"/v1/jobs/{done['id']}/cancel").status_code == 409


def test_a_timeout_fails_the_job(service):
    job = service.evaluate(noisy_table(), status="failed", models=[ENDLESS], timeout_seconds=0.3)
    assert job["error"]["code"] == "timeout"


def test_lists_are_filtered_and_paged_newest_first(service):
    batch = uuid4().hex
    request = service.request(noisy_table(), models=[QUICK])
    ids = [
        service.run(request | {"labels": {"batch": batch, "side": f"a:{number % 2}"}})["id"]
        for number in range(5)
    ]

    def listed(*labels, **query):
        jobs = service.items("/v1/jobs", label=[f"batch:{batch}", *labels], limit=2, **query)
        return [job["id"] for job in jobs]

    assert listed() == listed(status="succeeded") == ids[::-1]
    assert listed("side:a:1") == [ids[3], ids[1]]
    assert listed(status="failed") == []


def test_deleting_frees_files_but_never_those_in_use(service):
    store = service.settings["home"] / "store"
    table = noisy_table().assign(x0=np.random.default_rng().random(200))
    first, second = service.request(table, models=[QUICK]), service.request(table, models=[QUICK])
    job = service.run(first)
    [(key,)] = service.sql(f"SELECT snapshot FROM datasets WHERE id = '{job['dataset']['id']}'")
    assert len(list(store.glob(f"snapshots/{key}*"))) == 1

    for request in (first, second):
        assert service.http.delete(f"/v1/datasets/{request['dataset']['id']}").status_code == 204
    assert service.http.get(f"/v1/datasets/{job['dataset']['id']}").status_code == 404
    assert service.refusal(first, 404)["code"] == "dataset_not_found"
    assert len(service.table(job, "predictions")) == 200

    assert list(store.glob(f"jobs/{job['id']}/*"))
    assert service.http.delete(f"/v1/jobs/{job['id']}").status_code == 204
    assert service.http.get(f"/v1/jobs/{job['id']}").status_code == 404
    assert not list(store.glob(f"jobs/{job['id']}/*"))
    assert not list(store.glob(f"snapshots/{key}*"))


def test_simultaneous_posts_with_one_key_make_one_job(service):
    request = service.request(noisy_table(), models=[QUICK], labels={"once": uuid4().hex})
    headers = {"Idempotency-Key": uuid4().hex}

    def post(body):
        return service.http.post("/v1/jobs", json=body, headers=headers)

    with ThreadPoolExecutor(50) as pool:
        responses = list(pool.map(post, [request] * 50))
    [job] = service.items("/v1/jobs", label=f"once:{request['labels']['once']}")
    assert {(each.status_code, each.json()["id"]) for each in responses} == {(202, job["id"])}
    assert post(request | {"cache": False}).json()["code"] == "idempotency_key_reused"


def test_work_is_reused_only_for_the_same_data_folds_and_model(service):
    table = noisy_table().assign(x0=np.random.default_rng().random(200))
    request = service.request(table, models=[QUICK], metrics=["mae"])

    def engines(**changes):
        return [result["engine"] for result in service.run(request | changes)["results"]]

    first = service.run(request)
    deeper = {**QUICK, "params": {"max_depth": 3}}
    second = service.run(request | {"models": [deeper, QUICK], "metrics": ["r2", "mae"]})
    assert [result["engine"] for result in second["results"]] == ["refit", "reuse"]
    assert second["results"][1]["scores"]["mae"] == first["results"][0]["scores"]["mae"]
    assert engines(cache=False) == ["refit"]
    assert engines(cv={"seed": 1}) == ["refit"]
    assert engines(dataset=request["dataset"] | {"exclude": ["x1"]}) == ["refit"]

    service.http.delete(f"/v1/jobs/{first['id']}")
    assert len(service.table(second, "predictions")) == 400
    for file in (service.settings["home"] / "store/jobs" / second["id"]).glob("predictions*"):
        file.unlink()
    assert engines(models=[deeper]) == ["refit"]


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_an_upload_is_described(service, format):
    dataset_id = service.upload(rdataset("datasets", "airquality").assign(site="a"), format)
    dataset = service.http.get(f"/v1/datasets/{dataset_id}").json()
    assert dataset["rows"] == 153
    assert dataset["columns"][0] == {"name": "Ozone", "type": "number", "missing": 37}
    assert dataset["columns"][-1]["type"] == "category"
    assert service.http.get("/v1/datasets?limit=1").json()["items"] == [dataset]


def test_read_options_are_query_parameters(service):
    query = {"decimal": ",", "header_row": 2, "types": ["zip:category"], "missing": ["gone"]}
    body = "a;b\nzip;price\n501;1,234\n502;gone\n"
    columns = service.http.post("/v1/datasets", params=query, content=body).json()["columns"]
    assert [tuple(each.values()) for each in columns] == [
        ("zip", "category", 0),
        ("price", "number", 1),
    ]


def test_downloads_stay_text_in_a_spreadsheet(service):
    table = noisy_table().assign(y=["=1+1", "-1"] * 100)
    job = service.evaluate(table, models=[{"estimator": "DummyClassifier", "name": "@SUM(A1)"}])
    as_csv = service.table(job, "predictions", format="csv")
    assert (set(as_csv.model), set(as_csv.actual)) == ({"'@SUM(A1)"}, {"'=1+1", "-1"})
    assert set(service.table(job, "predictions").actual) == {"=1+1", "-1"}


def test_diagnostics_come_from_the_best_models_predictions(service):
    models = [{"estimator": "DummyClassifier"}, {"estimator": "GaussianNB"}]
    job = service.evaluate(rdataset("datasets", "iris"), "Species", models=models)
    path = f"/v1/jobs/{job['id']}/diagnostics"
    best, named = service.http.get(path), service.http.get(path, params={"model": "GaussianNB"})
    assert best.status_code == 200
    assert best.json() == named.json() != service.http.get(f"{path}?model=DummyClassifier").json()
    assert "Sepal.Width" in service.http.get(f"{path}?by=SepalWidth").json()["detail"]


def test_health_catalog_and_metrics(service):
    assert [service.http.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 200]
    catalog = service.http.get("/v1/catalog").json()
    assert {"holdout", "leave_p_out"} <= {method["name"] for method in catalog["methods"]}
    assert "Ridge" in {estimator["name"] for estimator in catalog["estimators"]}

    def reading(name):
        lines = service.http.get("/metrics").text.splitlines()
        return float(dict(line.rsplit(" ", 1) for line in lines)[name])

    before = reading("tenfold_fold_seconds_count")
    service.evaluate(noisy_table(), models=[QUICK], cache=False)
    assert reading("tenfold_fold_seconds_count") >= before + 5
    assert (reading("tenfold_live_workers"), reading("tenfold_worker_slots")) == (1, 2)
