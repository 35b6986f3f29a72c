"""The history that release 0.1.0 stored, after the migrations."""

import json
from datetime import UTC, datetime

import pytest
from alembic import command
from sqlalchemy import MetaData, select

from tenfold.automation.history import list_scores
from tenfold.automation.series import Measured, canonical, find_precedent, series_of
from tenfold.db.tables import history, jobs, schedules
from tenfold.evaluation.core.candidates import candidates_of
from tenfold.settings import Settings
from tenfold.spec.history import ScoreFilter
from tenfold.spec.precedent import Precedent, SplitKind
from tenfold.spec.request import JobRequest
from tenfold_migrations import _config, migrate
from tenfold_workers.broker import connect

MOMENT = datetime(2026, 1, 1, tzinfo=UTC)
LABELS = {"project": "churn"}
# More jobs than the migration takes at a time.
SETTINGS = 50 * [
    ({"positive_label": True, "group": "Shop"}, {"method": "kfold"}),
    ({"time": "day"}, {"method": "time_series"}),
    ({"time": "day"}, {"method": "holdout", "shuffle": False}),
    ({"time": "day"}, {"method": "kfold"}),
    ({"positive_label": "No"}, {"method": "stratified_kfold"}),
]
REQUESTS = [
    {"dataset": {"id": "d", "target": "Y", **roles}, "cv": cv, "labels": LABELS}
    for roles, cv in SETTINGS
]
VARIANTS = REQUESTS[0] | {
    "models": [
        {"estimator": "Ridge", "params": {"alpha": 1}},
        {"estimator": "Lasso", "name": "Ridge_2"},
        {"estimator": "Ridge", "grid": {"tol": [1], "alpha": [2]}},
    ]
}
FINAL_SCORES = {"f1": {"value": 0.5, "interval": {"low": 0.4, "high": 0.6}}}
OUTCOME = {
    "findings": [{"code": code} for code in ("rare_class", "duplicate_rows", "rare_class")],
    "final_test": {"model": "a", "scores": FINAL_SCORES},
}


def store_old_jobs(connection):
    """The first job failed before it had a score, and a schedule started the last."""
    command.upgrade(_config(connection), "0002")
    (old := MetaData()).reflect(connection)

    def add(table, **row):
        connection.execute(old.tables[table].insert(), row)

    owned = {"project": "p", "created_at": MOMENT}
    for seq, request in enumerate(REQUESTS, start=1):
        ending = {"status": "succeeded", "outcome": json.dumps(OUTCOME)}
        if seq == 1:
            ending = {"status": "failed", "error": {"code": "timed_out"}}
        fixed = {"request_hash": "", "versions": {}, "done": 0, "total": 0, "finished_at": MOMENT}
        add("jobs", seq=seq, id=f"j{seq}", request=request, **owned, **fixed, **ending)
        series = {"labels": canonical(LABELS), "series": series_of(LABELS), "gate_passed": seq > 1}
        add("history", job=seq, job_id=f"j{seq}", project="p", finished=seq, **series)
        for place, model in enumerate("ba" if seq > 1 else ""):
            add("scores", job=seq, place=place, model=model, metric="f1", rank=2 - place, value=0.8)
    add("schedules", seq=1, id="nightly", cron="@daily", timezone="UTC", request=VARIANTS, **owned)
    queued = {"request_hash": "", "versions": {}, "done": 0, "total": 0, "status": "queued"}
    add("jobs", seq=999, id="queued", request=VARIANTS, **owned, **queued)
    add("schedule_runs", schedule=1, created_at=MOMENT, job=len(REQUESTS))


@pytest.fixture
def deployment(settings):
    deployment = connect(Settings(**settings))[0]
    with deployment.database.writing() as connection:
        store_old_jobs(connection)
    yield deployment
    deployment.database.engine.dispose()


def test_old_jobs_get_what_new_ones_record(deployment):
    migrate(deployment.database)
    items = list_scores(deployment, "p", ScoreFilter(include_failed=True), 1000, None).items
    *scored, failed = items
    assert (failed.job_id, failed.status, failed.error_code) == ("j1", "failed", "timed_out")
    assert [(i.model, i.value, i.final_test, i.final_test_high) for i in scored] == 249 * [
        ("a", 0.8, 0.5, 0.6),
        ("b", 0.8, None, None),
    ]
    assert scored[0].findings == ["duplicate_rows", "rare_class"]
    assert [item.schedule_id for item in scored[:3]] == ["nightly", "nightly", None]

    gated = {"dataset": {"id": "e", "target": "y"}, "labels": LABELS, "gate": [{"min_rows": 1}]}
    with deployment.database.reading() as connection:
        stored = select(*history.c["target", "split", "positive_label"]).order_by(history.c.job)
        measured = [Measured(*row) for row in connection.execute(stored)]
        precedent = find_precedent(connection, "p", JobRequest.model_validate(gated))
    assert measured == [Measured.by(JobRequest.model_validate(each)) for each in REQUESTS]
    assert precedent == Precedent(
        positive_label="No", split=SplitKind(by="rows"), copies_cross_folds=True
    )


def test_schedules_and_their_queued_runs_keep_their_models_names(deployment):
    migrate(deployment.database)
    with deployment.database.reading() as connection:
        for query in (select(schedules.c.request), select(jobs.c.request).filter_by(id="queued")):
            names = [each.name for each in candidates_of(connection.scalar(query).models)]
            assert names == ["Ridge", "Ridge_2", "Ridge_3(tol=1, alpha=2)"]


@pytest.mark.parametrize("settings", ["postgres"], indirect=True)
def test_the_views_keep_their_rows_columns_and_grants(deployment):
    def read_views():
        with deployment.database.writing() as connection:
            connection.exec_driver_sql("SET LOCAL ROLE old_reader")
            queries = "report_scores ORDER BY job_id, model", "report_jobs ORDER BY job_id"
            results = [connection.exec_driver_sql(f"SELECT * FROM {each}") for each in queries]
            return [list(row._asdict().items()) for result in results for row in result]

    with deployment.database.writing() as connection:
        connection.exec_driver_sql(
            "CREATE ROLE old_reader; GRANT SELECT ON report_scores, report_jobs TO old_reader"
        )
    before = read_views()
    migrate(deployment.database)
    after = read_views()
    assert [new[: len(old)] for old, new in zip(before, after, strict=True)] == before
    assert dict(after[0])["final_test"] == 0.5
    assert dict(after[-2])["findings"] == ["duplicate_rows", "rare_class"]
