"""Finding the predictions that a job has stored."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import Connection, func, select

from tenfold.db.deployment import Deployment
from tenfold.db.tables import outputs, results
from tenfold.execution.messages import Output, Outputs, Prepared
from tenfold.spec.problem import Problem


def outputs_of(connection: Connection, job: int, models: Sequence[int] | None = None) -> Outputs:
    query = select(*outputs.c["model", "file", "engine", "folds", "warnings"]).filter_by(job=job)
    found: Outputs = defaultdict(list)
    for row in connection.execute(query.where(outputs.c.model.in_(models)) if models else query):
        found[row.model].append(Output(*row))
    return found


def outputs_and_errors(deployment: Deployment, job: int) -> tuple[Outputs, dict[int, Problem]]:
    failed = select(*results.c["model", "error"]).where(results.c.error.is_not(None))
    with deployment.database.reading() as connection:
        errors = connection.execute(failed.filter_by(job=job)).all()
        return outputs_of(connection, job), {at: Problem(**error) for at, error in errors}


def reusable(deployment: Deployment, prepared: Prepared) -> Outputs:
    """For each model that another job has already run on these folds, that job's outputs."""
    if not prepared.job.request["cache"] or prepared.job.request["train_scores"]:
        return {}
    # A schedule on unchanged data leaves thousands of jobs with one key; the latest few will do.
    same_key = select(results.c.job).where(results.c.reuse_key.in_(prepared.reuse_keys))
    latest = same_key.distinct().order_by(results.c.job.desc()).limit(20 + len(prepared.names))
    complete = (
        select(*results.c["reuse_key", "job", "model"])
        .join(outputs, (outputs.c.job == results.c.job) & (outputs.c.model == results.c.model))
        .where(
            results.c.reuse_key.in_(prepared.reuse_keys), results.c.job.in_(latest.correlate(None))
        )
        .group_by(*results.c["reuse_key", "job", "model"])
        .having(func.sum(outputs.c.folds) == prepared.folds)
        .order_by(results.c.job)
    )
    with deployment.database.reading() as connection:
        earlier = {key: (job, model) for key, job, model in connection.execute(complete)}
        by_job = {job: outputs_of(connection, job) for job in {job for job, _ in earlier.values()}}
    by_key = {key: by_job[job][model] for key, (job, model) in earlier.items()}
    return {at: by_key[key] for at, key in enumerate(prepared.reuse_keys) if by_key.get(key)}
