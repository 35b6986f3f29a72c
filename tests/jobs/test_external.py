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


def post(service, job_id, frame, format="parquet"):
    body = frame.to_parquet() if format == "parquet" else frame.to_csv(index=False)
    return service.http.post(f"/v1/jobs/{job_id}/predictions?model=mine", content=body)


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
    assert [post(service, job_id, held, format).status_code for _ in range(2)] == [202, 202]
    elsewhere = service.wait(job_id)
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
