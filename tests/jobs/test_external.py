import pandas as pd
import pytest

from harness.jobs import QUICK, churn_table, noisy_table
from harness.servers import wait_for
from harness.tables import rdataset

EXTERNAL = {"name": "mine", "external": True}
LOGISTIC = {"estimator": "LogisticRegression"}


def awaiting(service, request):
    job_id = service.submit(request)
    assert "external" in wait_for(lambda: service.job(job_id)["waiting_for"])
    return job_id


def post(service, job_id, frame, format="parquet", wait=0):
    body = frame.to_parquet() if format == "parquet" else frame.to_csv(index=False)
    path = f"/v1/jobs/{job_id}/predictions?model=mine&wait={wait}"
    return service.http.post(path, content=body)


@pytest.mark.parametrize("format", ["csv", "parquet"])
@pytest.mark.parametrize("kind", ["two classes", "three classes", "regression"])
def test_posted_predictions_get_the_same_scores_and_comparisons(service, kind, format):
    table, target, model, rival = {
        "two classes": (churn_table(), "churned", LOGISTIC, "GaussianNB"),
        "three classes": (rdataset("datasets", "iris"), "Species", LOGISTIC, "GaussianNB"),
        "regression": (noisy_table(), "y", QUICK, "Ridge"),
    }[kind]
    table.loc[[2, 40], target] = None
    request = service.request(table, target, cv={"method": "shuffle_split", "n_splits": 4})
    here = service.run(request | {"models": [model | {"name": "mine"}, {"estimator": rival}]})
    held = service.table(here, "predictions", model="mine").sample(frac=1, random_state=0)

    job_id = awaiting(service, request | {"models": [EXTERNAL, {"estimator": rival}]})
    elsewhere = post(service, job_id, held, format, wait=60).json()
    assert post(service, job_id, held, format).status_code == 202
    assert elsewhere["results"][0]["engine"] == "external"
    assert elsewhere["results"][0]["scores"] == here["results"][0]["scores"]
    assert elsewhere["comparisons"] == here["comparisons"]
    changed = held.assign(predicted=held["actual"])
    assert post(service, job_id, changed).json()["code"] == "predictions_already_posted"


def test_predictions_that_do_not_fit_the_splits_are_refused(service):
    table = churn_table()
    job_id = awaiting(service, service.request(table, "churned", models=[EXTERNAL]))
    splits = service.table({"id": job_id}, "splits").assign(predicted="no", proba_yes=0.25)
    good, training = splits[splits.role == "test"], splits[splits.role == "train"]
    faults = {
        "missing_rows": good.iloc[1:],
        "repeated_rows": pd.concat([good, good.head(1)]),
        "training_rows": pd.concat([good.iloc[1:], training.head(1)]),
        "extra_rows": pd.concat([good, good.head(1).assign(row=len(table))]),
        "unknown_fold": good.assign(fold=good.fold + 1),
        "unknown_label": good.assign(predicted="maybe"),
        "invalid_probabilities": good.assign(proba_no=0.5),
        "invalid_prediction": good.assign(proba_yes=float("inf")),
        "metric_needs_output": good.drop(columns="proba_yes"),
        "actual_mismatch": good.assign(actual="no"),
        "invalid_prediction_columns": good.drop(columns="row"),
    }
    assert [post(service, job_id, bad).json()["code"] for bad in faults.values()] == list(faults)

    assert post(service, job_id, good, "csv").status_code == 202
    scores = service.wait(job_id)["results"][0]["scores"]
    assert scores["roc_auc"]["value"] == 0.5
    assert scores["accuracy"]["value"] == pytest.approx((table["churned"] == "no").mean())


def test_a_final_test_is_taken_only_once_the_model_has_won(service):
    table, cv = noisy_table(), {"n_splits": 2, "final_test_size": 0.2}
    request = service.request(table, models=[EXTERNAL, QUICK], cv=cv, metrics=["mae"])
    path = f"/v1/jobs/{(job_id := awaiting(service, request))}"
    rows = service.table({"id": job_id}, "external/rows").query("final_test")
    final = rows[["row"]].assign(fold=0, predicted=rows["actual"] + 3)

    def post_final(frame):
        return service.http.post(f"{path}/predictions?final_test=true", content=frame.to_parquet())

    assert post_final(final).json()["code"] == "final_test_not_awaited"
    tests = service.table({"id": job_id}, "splits", role="test")
    post(service, job_id, tests.assign(predicted=table["y"].to_numpy()[tests["row"]]))
    wait_for(lambda: "final test" in (service.job(job_id)["waiting_for"] or ""))
    awaited = service.http.post(f"{path}/external/heartbeat").json()["awaited"]
    assert awaited == [{"model": "mine", "final_test": True}]
    assert post_final(final.assign(row=tests["row"][0])).json()["code"] == "training_rows"
    assert [post_final(final).status_code for _ in range(2)] == [202, 202]
    assert service.wait(job_id)["final_test"]["scores"]["mae"]["value"] == pytest.approx(3)


def test_train_scores_need_the_training_rows_of_each_fold(embedded):
    request = embedded.request(noisy_table(), models=[EXTERNAL], train_scores=True)
    job_id = awaiting(embedded, request)
    splits = embedded.table({"id": job_id}, "splits").assign(predicted=0.0)
    moved = splits.assign(fold=splits["fold"].where(splits["role"] == "test", 0))
    for bad in (splits[splits["role"] == "test"], moved):
        assert post(embedded, job_id, bad).json()["code"] == "missing_rows"
    assert post(embedded, job_id, splits, "csv").status_code == 202


def test_a_caller_reports_a_failure_or_goes_silent(service):
    silent = {"name": "mine", "external": {"heartbeat_seconds": 1}}
    lost = service.submit(service.request(noisy_table(), models=[silent]))
    job_id = awaiting(service, service.request(noisy_table(), models=[EXTERNAL, QUICK]))
    path, failure = f"/v1/jobs/{job_id}/external/failure", {"detail": "No GPU.", "model": "mine"}
    unknown = service.http.post(path, json=failure | {"model": "other"})
    assert unknown.json()["code"] == "model_not_external"
    assert [service.http.post(path, json=failure).status_code for _ in range(2)] == [202, 202]
    mine, other = service.wait(job_id, "failed")["results"]
    assert (mine["error"]["detail"], other["rank"]) == ("No GPU.", 1)
    assert service.wait(lost, "failed")["error"]["code"] == "caller_lost"
