"""Writing what a unit produced: in one transaction, and only for the attempt that holds it."""

from dataclasses import replace
from itertools import repeat
from typing import Any

from sqlalchemy import Connection, insert, update

from tenfold.automation.gates.references import Evidence, find_evidence
from tenfold.db.columns import now
from tenfold.db.deployment import Deployment
from tenfold.db.tables import folds, jobs, outputs, results, units
from tenfold.execution.messages import Claim, JobRef, Prepared, UnitOutput
from tenfold.jobs.datasets import add_read
from tenfold.jobs.ending import end_job
from tenfold.queue import counters
from tenfold.queue.dispatch import add_lanes, dispatch
from tenfold.queue.leases import close_unit, fail_models, held_unit, lock_job
from tenfold.queue.work import EXTERNAL, PendingWork
from tenfold.spec.dataset import Snapshot
from tenfold.spec.job import Outcome
from tenfold.spec.problem import Problem, TenfoldError

AWAITING_PREDICTIONS = "The held-out predictions of an external model."


def commit_snapshot(deployment: Deployment, order: Claim, snapshot: Snapshot) -> JobRef | None:
    """The job with its data pinned, or None if this attempt has lost it."""
    job = order.job
    source = job.request["dataset"] | {"sha256": snapshot.sha256}
    pinned = replace(job, request=job.request | {"dataset": source}, snapshot=snapshot.key)
    with deployment.changing() as connection:
        is_held = lock_job(connection, job.seq) and held_unit(connection, order)
        # Recorded even for a job that has gone, so that the sweeper frees the file.
        dataset = add_read(connection, deployment, job.project, source, snapshot)
        if not is_held:
            return None
        changes = {"dataset": dataset, "request": pinned.request}
        connection.execute(update(jobs).where(jobs.c.seq == job.seq), changes)
    return pinned


def commit_plan(
    deployment: Deployment, order: Claim, prepared: Prepared, lanes: list[PendingWork]
) -> None:
    job = prepared.job
    changes: dict[str, Any] = {
        "request": job.request,
        "versions": prepared.versions,
        "total": prepared.folds * len(prepared.names),
    }
    if any(lane.engine == EXTERNAL for lane in lanes):
        changes["waiting_for"] = AWAITING_PREDICTIONS
    with deployment.changing() as connection:
        if not (lock_job(connection, job.seq) and close_unit(connection, order)):
            return
        connection.execute(update(jobs).where(jobs.c.seq == job.seq), changes)
        named = enumerate(zip(prepared.names, prepared.reuse_keys, strict=True))
        connection.execute(
            insert(results),
            [{"job": job.seq, "model": at, "name": n, "reuse_key": key} for at, (n, key) in named],
        )
        add_lanes(connection, job.seq, lanes)
        dispatch(connection, job.seq, order.slots)


def commit_folds(deployment: Deployment, order: Claim, ran: UnitOutput) -> None:
    increments = counters.fold_times(ran.fold_rows.get("fit_seconds", []))
    with deployment.changing() as connection:
        job = lock_job(connection, order.job.seq)
        if job is None or (unit := close_unit(connection, order)) is None:
            return
        if ran.outputs:
            _insert_folds(connection, job.seq, ran.fold_rows)
            connection.execute(insert(outputs), [vars(o) | {"job": job.seq} for o in ran.outputs])
            done = job.done + sum(output.folds for output in ran.outputs)
            elapsed = max((now() - job.started_at).total_seconds(), 0)
            progress = {"done": done, "eta_seconds": round(elapsed * (job.total / done - 1), 1)}
            connection.execute(update(jobs).where(jobs.c.seq == job.seq), progress)
        fail_models(connection, job.seq, ran.errors)
        if ran.seconds_per_fold is not None:
            pace = {"seconds_per_fold": ran.seconds_per_fold}
            connection.execute(update(units).where(units.c.id == unit.cut_from), pace)
        if ran.remaining is not None:
            add_lanes(connection, job.seq, [ran.remaining], ran.seconds_per_fold)
        add_lanes(connection, job.seq, ran.declined)
        dispatch(connection, job.seq, order.slots)
        counters.add(connection, increments)


def _insert_folds(connection: Connection, job: int, columns: dict[str, list[Any]]) -> None:
    """Straight to the driver: building a million rows' parameters would outlast their fits."""
    into = f"INSERT INTO folds (job, {', '.join(columns)})"
    if connection.dialect.name == "sqlite":
        rows = list(zip(repeat(job), *columns.values()))
        connection.exec_driver_sql(f"{into} VALUES (?{', ?' * len(columns)})", rows)
        return
    # Not COPY: Postgres has no time-out for a client that freezes in the middle of one.
    types = (folds.c[name].type.compile(connection.dialect) for name in columns)
    arrays = ", ".join(f"unnest(string_to_array(%s, E'\\n', 'None'))::{kind}" for kind in types)
    lines = ["\n".join(map(str, values)) for values in columns.values()]
    connection.exec_driver_sql(f"{into} SELECT %s, {arrays}", (job, *lines))


def commit_outcome(
    deployment: Deployment, order: Claim, outcome: Outcome, evidence: Evidence | None = None
) -> bool:
    """False, and nothing is written, if the `evidence` for its gate's verdict is out of date."""
    failed = [(result.model, result.error) for result in outcome.results if result.error]
    error = None
    if failed:
        model, cause = failed[0]
        detail = f"{len(failed)} of {len(outcome.results)} models failed. {model}: {cause.detail}"
        error = TenfoldError("model_failed", detail).problem
    with deployment.changing() as connection:
        if not lock_job(connection, order.job.seq):
            return True
        if evidence is not None and evidence != find_evidence(connection, order.job):
            return False
        if close_unit(connection, order):
            end_job(connection, order.job.seq, "failed" if error else "succeeded", outcome, error)
    return True


def commit_error(deployment: Deployment, order: Claim, problem: Problem) -> None:
    """An error that another try would only repeat."""
    if order.lane is not None:
        commit_folds(
            deployment, order, UnitOutput(errors=dict.fromkeys(order.lane.models, problem))
        )
        return
    with deployment.changing() as connection:
        if lock_job(connection, order.job.seq) and close_unit(connection, order):
            end_job(connection, order.job.seq, "failed", error=problem)
