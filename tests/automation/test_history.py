import io
from uuid import uuid4

import pandas as pd
import psycopg
import pytest

from harness.jobs import churn_table
from harness.manuals import blocks

MODELS = [{"estimator": "GaussianNB"}, {"estimator": "DummyClassifier"}]


def run_series(service, label):
    fields = {"models": MODELS, "labels": {"project": label}}
    gate = [{"metric": "roc_auc", "min": 0.8}]
    return [service.evaluate(churn_table(n), "churned", gate=gate, **fields) for n in (0.5, 3)]


def test_scores_are_flat_filtered_and_newest_first(service):
    label = uuid4().hex
    older, newer = run_series(service, label)
    query = {"label": f"project:{label}"}
    items = service.items("/v1/scores", limit=5, **query)
    assert [(i["job_id"], i["model"], i["metric"], i["value"], i["low"]) for i in items] == [
        (job["id"], result["model"], metric, score["value"], (score["interval"] or {}).get("low"))
        for job in (newer, older)
        for result in job["results"]
        for metric, score in result["scores"].items()
    ]

    query |= {"model": "GaussianNB", "metric": "roc_auc"}
    for bound, job in (("since", newer), ("until", older)):
        [item] = service.items("/v1/scores", **query, **{bound: newer["finished_at"]})
        assert (item["job_id"], item["finished_at"]) == (job["id"], job["finished_at"])
        assert item["gate_passed"] == (job is older)

    as_csv = service.http.get("/v1/scores", params=query | {"format": "csv"})
    table, wanted = pd.read_csv(io.BytesIO(as_csv.content)), service.items("/v1/scores", **query)
    assert list(table) == list(wanted[0])
    assert table["value"].tolist() == pytest.approx([item["value"] for item in wanted])

    service.http.delete(f"/v1/jobs/{newer['id']}")
    assert [item["job_id"] for item in service.items("/v1/scores", **query)] == [older["id"]]


def test_a_failed_run_is_listed_on_request(series_on_each_database):
    series = series_on_each_database
    series.run(churn_table(), "churned", {"min_rows": 1}, models=MODELS)
    churn_table().to_csv(path := series.service.files / "renamed.csv", index=False)
    request = {"dataset": {"uri": str(path), "target": "absent"}, "labels": series.labels}
    failed = series.service.run(request, "failed")

    query = {"model": "GaussianNB", "include_failed": True}
    first, *rest = series.scores(limit=1, **query)
    assert rest == series.scores(model="GaussianNB")
    assert [item["status"] for item in rest] == ["succeeded"] * 3
    assert (first["job_id"], first["model"], first["value"]) == (failed["id"], None, None)
    assert (first["status"], first["error_code"]) == ("failed", failed["error"]["code"])
    query |= {"label": f"series:{series.name}", "format": "parquet"}
    table = pd.read_parquet(io.BytesIO(series.service.http.get("/v1/scores", params=query).content))
    assert table["status"].tolist() == ["failed", *["succeeded"] * 3]


def test_the_manuals_queries_as_a_reader_of_the_views(deployed):
    label = uuid4().hex
    jobs = run_series(deployed, label)
    grant, *queries = blocks("docs/reference/score-history.md", "sql")
    with psycopg.connect(deployed.settings["database_url"]) as connection:
        connection.execute(f"CREATE ROLE grafana; {grant} SET ROLE grafana")
        series, days, worst = (
            connection.execute(q.replace("churn", label)).fetchall() for q in queries
        )
        connection.rollback()

    best = [next(r for r in job["results"] if r["rank"] == 1)["scores"]["roc_auc"] for job in jobs]
    assert [row[1:] for row in series] == [
        (score["value"], score["interval"]["low"], score["interval"]["high"]) for score in best
    ]
    assert [sum(day[column] for day in days) for column in (1, 2)] == [2, 1]
    folds = deployed.folds(jobs[1], model="GaussianNB")
    lowest = min(fold["scores"]["roc_auc"] for fold in folds)
    assert worst == [("DummyClassifier", 0.5), ("GaussianNB", lowest)]
