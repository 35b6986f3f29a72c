"""Final-test and selected scores, findings and schedules in the history; a schedule's split."""

import json
from itertools import chain, count
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

JOBS_AT_A_TIME = 200
ENDS = ("", "_low", "_high")
HISTORY: dict[str, sa.types.TypeEngine[Any]] = {
    "status": sa.Text(),
    "error_code": sa.Text(),
    "schedule_id": sa.Text(),
    "findings": sa.Text(),
    "leaked": sa.Boolean(),
    "target": sa.Text(),
    "split": sa.Text(),
    "positive_label": sa.Text(),
}
SCORES = [basis + end for basis in ("final_test", "selected") for end in ENDS]

# Each has the columns that it had, and then the new ones. Replacing a view keeps its grants.
VIEWS = {
    "report_jobs": """
        SELECT j.id AS job_id, j.project, j.status, (j.request -> 'labels')::jsonb AS labels,
               s.id AS schedule_id, h.gate_passed, j.error ->> 'code' AS error_code,
               n.sha256 AS dataset_sha256, n.rows AS dataset_rows,
               j.created_at, j.started_at, j.finished_at,
               h.findings::jsonb AS findings
        FROM jobs j
        LEFT JOIN history h ON h.job = j.seq
        LEFT JOIN datasets d ON d.seq = j.dataset
        LEFT JOIN snapshots n ON n.key = d.snapshot
        LEFT JOIN schedule_runs r ON r.job = j.seq
        LEFT JOIN schedules s ON s.seq = r.schedule
    """,
    "report_scores": """
        SELECT j.id AS job_id, j.project, j.finished_at, h.labels::jsonb AS labels,
               s.model, s.metric, s.value, s.low, s.high, s.baseline, s.rank, h.gate_passed,
               s.final_test, s.final_test_low, s.final_test_high,
               s.selected, s.selected_low, s.selected_high,
               h.status, h.error_code, h.schedule_id, h.findings::jsonb AS findings
        FROM scores s
        JOIN history h ON h.job = s.job
        JOIN jobs j ON j.seq = s.job
    """,
}

history = sa.table("history", sa.column("job"), *(sa.column(*each) for each in HISTORY.items()))
scores = sa.table("scores", *map(sa.column, ("job", "model", "metric", *SCORES)))
ENDED_JOBS = sa.text("""
    SELECT j.seq, j.status, j.request, j.outcome, j.error, s.id AS schedule_id
    FROM history h
    JOIN jobs j ON j.seq = h.job
    LEFT JOIN schedule_runs r ON r.job = j.seq
    LEFT JOIN schedules s ON s.seq = r.schedule
    WHERE h.job > :after ORDER BY h.job LIMIT :count
""").columns(request=sa.JSON(), error=sa.JSON())


def upgrade() -> None:
    for name, kind in HISTORY.items():
        op.add_column("history", sa.Column(name, kind))
    for name in SCORES:
        op.add_column("scores", sa.Column(name, sa.Double()))
    op.add_column("schedules", sa.Column("pinned_split", sa.JSON()))
    _backfill(op.get_bind())
    _keep_names(op.get_bind(), "schedules", sa.true())
    _keep_names(op.get_bind(), "jobs", sa.column("finished_at").is_(None))
    if op.get_bind().dialect.name == "postgresql":
        for name, query in VIEWS.items():
            op.execute(f"CREATE OR REPLACE VIEW {name} AS {query}")


def _keep_names(connection: sa.Connection, name: str, which: sa.ColumnElement[bool]) -> None:
    """Unnamed variants of a model are no longer numbered, and gates and history go by name."""
    table = sa.table(name, sa.column("seq"), sa.column("request", sa.JSON()))
    for seq, request in connection.execute(sa.select(table).where(which)).all():
        models = request.get("models", [])
        unnamed = [model for model in models if not model.get("name")]
        if len({model["estimator"] for model in unnamed}) == len(unnamed):
            continue
        taken = {model.get("name") for model in models}
        for model in unnamed:
            numbered = (f"{model['estimator']}_{copy}" for copy in count(2))
            names = chain([model["estimator"]], numbered)
            model["name"] = next(each for each in names if each not in taken)
            taken.add(model["name"])
        connection.execute(table.update().where(table.c.seq == seq).values(request=request))


def _backfill(connection: sa.Connection) -> None:
    of_job = history.update().where(history.c.job == sa.bindparam("seq"))
    of_score = scores.update().filter_by(
        job=sa.bindparam("seq"), model=sa.bindparam("tested"), metric=sa.bindparam("name")
    )
    after = 0
    while jobs := connection.execute(ENDED_JOBS, {"after": after, "count": JOBS_AT_A_TIME}).all():
        entries, final_scores = [], []
        for job in jobs:
            outcome = json.loads(job.outcome or "{}")
            entries.append(_entry(job, outcome))
            if final_test := outcome.get("final_test"):
                final_scores += _final_scores(job.seq, final_test)
        connection.execute(of_job, entries)
        if final_scores:
            connection.execute(of_score, final_scores)
        after = jobs[-1].seq


def _entry(job: Any, outcome: dict[str, Any]) -> dict[str, Any]:
    dataset, method = job.request["dataset"], job.request["cv"]["method"]
    findings = sorted({finding["code"] for finding in outcome.get("findings", ())})
    split = f"group {dataset['group'].strip().casefold()}" if "group" in dataset else "rows"
    if method == "time_series" or (method == "holdout" and "time" in dataset):
        split = "time"
    label = dataset.get("positive_label")
    return {
        "seq": job.seq,
        "status": job.status,
        "error_code": job.error and job.error["code"],
        "schedule_id": job.schedule_id,
        "findings": json.dumps(findings),
        "leaked": "target_leak" in findings,
        "target": _storable(dataset["target"].strip().casefold()),
        "split": _storable(split),
        "positive_label": None if label is None else _storable(str(label).casefold()),
    }


def _storable(text: str) -> str:
    return text.replace("\0", "\ufffd")  # Postgres takes no NUL.


def _final_scores(job: int, final_test: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        {
            "seq": job,
            "tested": final_test["model"],
            "name": metric,
            "final_test": score["value"],
            "final_test_low": (score["interval"] or {}).get("low"),
            "final_test_high": (score["interval"] or {}).get("high"),
        }
        for metric, score in final_test["scores"].items()
    ]
