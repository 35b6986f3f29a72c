"""Bad requests get a 4xx problem that points at the cause, and make no job."""

import json

import numpy as np
import pandas as pd
import pytest

from tenfold.spec.limits import LIMITS

TABLE = pd.DataFrame(
    {
        "x": np.arange(30.0),
        "price": np.arange(30) / 7,
        "stars": np.arange(30) % 5,
        "kind": list("ab") * 15,
        "gap": [None, 1.0] * 15,
        "same": "only",
    }
)
RIDGE = {"estimator": "Ridge"}
CASES = [
    ({"modles": []}, "/modles", "Unknown field"),
    ({"cv": {"method": "kfold", "p": 2}}, "/cv/p", "no effect"),
    ({"cv": {"method": "k-fold"}}, "/cv/method", "kfold"),
    ({"cv": {"n_splits": 1}}, "/cv/n_splits", "got 1"),
    ({"cv": {"n_splits": True}}, "/cv/n_splits", "got True"),
    ({"cv": {"method": "leave_p_out"}}, "/cv/p", "required"),
    ({"cv": {"shuffle": False, "repeats": 2}}, "/cv", "shuffle"),
    ({"cv": {"method": "leave_one_out", "seed": 3}}, "/cv", "no effect"),
    ({"models": [{"estimator": "Rigde"}]}, "/models/0/estimator", "Ridge"),
    ({"models": [{"estimator": "os.system"}]}, "/models/0/estimator", "os.system"),
    ({"models": [RIDGE | {"params": {"alpha": -1}}]}, "/models/0/params", "-1"),
    ({"models": [RIDGE | {"preprocess": [{}]}]}, "/models/0/preprocess/0/transformer", "required"),
    ({"models": [RIDGE | {"name": "a"}] * 2}, "/models/1", "'a'"),
    (
        {"models": [RIDGE | {"grid": {"alpha": [*range(40)], "tol": [*range(40)]}}]},
        "/models",
        "1,600",
    ),
    (
        {"models": [RIDGE | {"tune": {"grid": {"alpha": [*range(1001)]}}}]},
        "/models/0/tune",
        "1,001",
    ),
    ({"models": [RIDGE], "task": "classification"}, "/task", "regression"),
    ({"metrics": ["acuracy"]}, "/metrics/0", "accuracy"),
    ({"metrics": ["accuracy"]}, "/metrics/0", "classification"),
    ({"dataset": {"target": "prise"}}, "/dataset/target", "'price'"),
    ({"dataset": {"target": "stars"}}, "/dataset/target", "Set task"),
    ({"dataset": {"target": "same"}}, "/dataset/target", "one class"),
    ({"dataset": {"target": "kind"}, "models": [RIDGE]}, "/dataset/target", "labels"),
    ({"models": [{"estimator": "SVC"}]}, "/dataset/target", "fractions"),
    ({"dataset": {"target": "kind", "positive_label": "c"}}, "/dataset/positive_label", "'c'"),
    ({"dataset": {"positive_label": 1}}, "/dataset/positive_label", "no effect"),
    ({"dataset": {"features": ["x", "price"]}}, "/dataset/features", "target"),
    ({"dataset": {"group": "gap"}}, "/dataset/group", "row 0"),
    ({"dataset": {"weight": "gap"}}, "/dataset/weight", "row 0"),
    ({"dataset": {"time": "kind"}}, "/dataset/time", "dates or numbers"),
    ({"dataset": {"sha256": "0" * 64}}, "/dataset/sha256", "0" * 64),
    ({"dataset": {"uri": "also.csv"}}, "/dataset", "one of"),
    (
        {
            "cv": {"method": "leave_p_out", "p": 6},
            "models": [RIDGE | {"grid": {"alpha": [*range(20)]}}],
        },
        "/cv",
        "11,875,500",
    ),
]


@pytest.fixture(scope="module")
def dataset(service):
    return {"id": service.upload(TABLE), "target": "price"}


@pytest.mark.parametrize(("fields", "pointer", "said"), CASES)
def test_a_refusal_points_at_its_cause(service, dataset, fields, pointer, said):
    problem = service.refusal(fields | {"dataset": dataset | fields.get("dataset", {})})
    assert problem["errors"][0]["pointer"].startswith(pointer), problem
    assert said in problem["detail"]


@pytest.mark.parametrize(
    ("body", "status", "code"),
    [
        ("{", 400, "invalid_json"),
        ("", 400, "invalid_json"),
        ('{"timeout_seconds": NaN}', 400, "invalid_json"),
        ('{"a": "\\ud800"}', 400, "invalid_json"),
        ("[" * 100_000, 400, "invalid_json"),
        ("[" * 40 + "]" * 40, 422, "nesting_too_deep"),
        ('{"labels": {"a": "\\u0000"}}', 422, "invalid_request"),
        (json.dumps([0] * LIMITS.request_values), 422, "too_many_values"),
        ("[]", 422, "invalid_request"),
        (json.dumps("x" * LIMITS.request_bytes), 413, "body_too_large"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_unusable_bodies(service, body, status, code):
    response = service.http.post(
        "/v1/jobs", content=body, headers={"content-type": "application/json"}
    )
    assert (response.status_code, response.json()["code"]) == (status, code)


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/v1/jobs/nothing", 404),
        ("/v1/jobs/nothing/folds", 404),
        ("/v1/jobs/%00", 422),
        ("/v1/jobs?label=a:%00", 422),
        ("/v1/nothing", 404),
        ("/v1/jobs?limit=1001", 422),
        ("/v1/jobs?cursor=abc", 422),
        ("/v1/jobs?label=plain", 422),
        ("/v1/jobs?lable=a:b", 422),
    ],
)
def test_bad_addresses(service, path, status):
    response = service.http.get(path)
    assert response.headers["content-type"] == "application/problem+json"
    assert response.status_code == response.json()["status"] == status


def test_an_unreadable_upload_is_refused(service):
    response = service.http.post("/v1/datasets?filename=a.csv", content="a,b\n1,2\n3,4,5\n6,7\n")
    assert response.status_code == 422
    assert "3" in response.json()["detail"]


def test_what_needs_unread_data_fails_the_job_with_the_same_problem(service, dataset):
    TABLE.to_csv(path := service.files / "refused.csv", index=False)
    job = service.run({"dataset": {"uri": str(path), "target": "prise"}}, "failed")
    assert job["error"] == service.refusal({"dataset": dataset | {"target": "prise"}})
    assert job["dataset"]["rows"] == len(TABLE)
