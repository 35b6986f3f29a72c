"""Finding the predictions that a job has stored."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import Connection, func, select

from tenfold.jobs.deployment import Deployment
from tenfold.jobs.messages import Output, Outputs, Prepared
from tenfold.jobs.tables import jobs, outputs, results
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
    """For each model that a finished job has already run on these folds, that job's outputs."""
    if not prepared.job.request["cache"] or prepared.job.request["train_scores"]:
        return {}
    latest = (
        select(func.max(results.c.job).label("job"), results.c.reuse_key)
        .join_from(results, jobs)
        .where(results.c.reuse_key.in_(prepared.reuse_keys), results.c.error.is_(None))
        .where(jobs.c.outcome.is_not(None))
        .group_by(results.c.reuse_key)
        .subquery()
    )
    same = (results.c.job == latest.c.job) & (results.c.reuse_key == latest.c.reuse_key)
    with deployment.database.reading() as connection:
        earlier = connection.execute(select(results).join(latest, same)).all()
        by_job = {job: outputs_of(connection, job) for job in {row.job for row in earlier}}
    by_key = {row.reuse_key: by_job[row.job][row.model] for row in earlier}
    return {at: by_key[key] for at, key in enumerate(prepared.reuse_keys) if by_key.get(key)}
