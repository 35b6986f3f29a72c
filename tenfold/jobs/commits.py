"""Writing what a unit produced: in one transaction, and only for the attempt that holds it."""

from dataclasses import replace
from itertools import repeat
from typing import Any

from sqlalchemy import Connection, func, insert, select, update

from tenfold.automation.gates.references import Evidence, find_evidence
from tenfold.db.database import Record
from tenfold.db.deployment import Deployment
from tenfold.db.tables import folds, jobs, outputs, results, run_models
from tenfold.execution.messages import NewRun, Prepared, UnitOutput
from tenfold.jobs.datasets import add_read
from tenfold.jobs.ending import end_job
from tenfold.jobs.external.held import expect_heartbeats, held_units, release_posted
from tenfold.queue import counters, needs
from tenfold.queue.dispatch import add_work, dispatch, record_pace
from tenfold.queue.leases import close_unit, held_unit, lock_job, set_clock
from tenfold.queue.retries import RetryCause, fail_models, retry
from tenfold.queue.turns import charge
from tenfold.queue.work import EXTERNAL, Claim, PendingWork
from tenfold.spec.dataset import Snapshot
from tenfold.spec.job import CROSS_VALIDATION, Outcome
from tenfold.spec.problem import Problem, TenfoldError
from tenfold.storage.job_ref import JobRef


def commit_snapshot(deployment: Deployment, claim: Claim, snapshot: Snapshot) -> JobRef | None:
    """The job with its data pinned, or None if this attempt has lost it."""
    job = claim.job
    source = job.request.dataset.model_copy(update={"sha256": snapshot.sha256})
    request = job.request.model_copy(update={"dataset": source})
    with deployment.changing() as connection:
        is_held = lock_job(connection, job.seq) and held_unit(connection, claim)
        # Recorded even for a job that has gone, so that the sweeper frees the file.
        dataset = add_read(connection, deployment, job.project, source, snapshot)
        if not is_held:
            return None
        changes = {"dataset": dataset, "request": request}
        connection.execute(update(jobs).where(jobs.c.seq == job.seq), changes)
    return replace(job, request=request, snapshot=snapshot.key)


def commit_runs(
    deployment: Deployment,
    claim: Claim,
    runs: list[NewRun],
    pending: list[PendingWork],
    prepared: Prepared | None,
) -> None:
    """Start these runs. `prepared` comes with a job's first."""
    job = claim.job.seq
    started = [
        {"job": job, "run": run.ref.name, "model": model, "reuse_key": key}
        for run in runs
        if not run.folds_before
        for model, key in run.reuse_keys.items()
    ]
    with deployment.changing() as connection:
        if not ((before := lock_job(connection, job)) and close_unit(connection, claim)):
            return
        if prepared is not None:
            _record_prepared(connection, before, prepared)
        elif claim.job.request.race:
            _count_stopped_folds(connection, job, runs)
        else:  # Progress counts cross-validation alone, so it says nothing of what follows.
            connection.execute(update(jobs).where(jobs.c.seq == job).values(eta_seconds=None))
        if started:
            connection.execute(insert(run_models), started)
        add_work(connection, job, pending)
        if any(work.engine == EXTERNAL for work in pending):
            release_posted(connection, claim.job)
            expect_heartbeats(connection, claim.job, held_units(connection, job))
        dispatch(connection, job, claim.slots)
        _end_turn(connection, claim)


def _count_stopped_folds(connection: Connection, job: int, runs: list[NewRun]) -> None:
    """The folds that a race has spared count as done."""
    rounds = (run for run in runs if run.ref.name == CROSS_VALIDATION)
    left = sum(len(run.reuse_keys) * (run.folds - run.folds_before) for run in rounds)
    progress = {"done": jobs.c.total - left, "eta_seconds": None}
    connection.execute(update(jobs).where(jobs.c.seq == job).values(progress))


def _end_turn(connection: Connection, claim: Claim) -> None:
    if claim.job.request.timeout_seconds:
        set_clock(connection, claim.job.seq)
    charge(connection, claim)


def _record_prepared(connection: Connection, before: Record, prepared: Prepared) -> None:
    job = prepared.job
    changes = {
        "request": job.request,
        "versions": prepared.versions,
        "total": prepared.folds * len(prepared.names),
        "needs": needs.to_text(needs.words(needs.from_text(before.needs), prepared.versions)),
    }
    if not before.total:  # Else it is starting again, on other versions.
        named = [{"model": at, "name": name} for at, name in enumerate(prepared.names)]
        connection.execute(insert(results).values(job=job.seq), named)
    connection.execute(update(jobs).where(jobs.c.seq == job.seq), changes)


def commit_folds(deployment: Deployment, claim: Claim, output: UnitOutput) -> None:
    assert claim.work is not None
    run = claim.work.run.name
    increments = counters.fold_times(output.fold_rows.get("fit_seconds", []))
    with deployment.changing() as connection:
        job = lock_job(connection, claim.job.seq)
        if job is None or (unit := close_unit(connection, claim)) is None:
            return
        if output.outputs:
            of_run = {"job": job.seq, "run": run}
            connection.execute(insert(outputs), [vars(each) | of_run for each in output.outputs])
        if output.fold_rows:
            _insert_folds(connection, job.seq, output.fold_rows)
            done = job.done + len(output.fold_rows["fold"])
            elapsed = max(job.now - job.started_at.timestamp(), 0)
            ran = select(func.count()).select_from(folds).filter_by(job=job.seq)
            fitted = connection.execute(ran).scalar_one() if claim.job.request.race else done
            eta_seconds = round(elapsed * (job.total - done) / fitted, 1)
            progress = {"done": done, "eta_seconds": eta_seconds}
            connection.execute(update(jobs).where(jobs.c.seq == job.seq), progress)
        fail_models(connection, job.seq, run, output.errors)
        if output.pace is not None:
            record_pace(connection, unit, output.pace)
        if output.remaining is not None:
            add_work(connection, job.seq, [output.remaining], output.pace)
        add_work(connection, job.seq, output.declined)
        dispatch(connection, job.seq, claim.slots)
        _end_turn(connection, claim)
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
    deployment: Deployment, claim: Claim, outcome: Outcome, evidence: Evidence | None = None
) -> bool:
    """False, and nothing is written, if the `evidence` for its gate's verdict is out of date."""
    failed = [(result.model, result.error) for result in outcome.results if result.error]
    error = None
    if failed:
        model, cause = failed[0]
        detail = f"{len(failed)} of {len(outcome.results)} models failed. {model}: {cause.detail}"
        error = TenfoldError("model_failed", detail).problem
    with deployment.changing() as connection:
        if not lock_job(connection, claim.job.seq):
            return True
        if evidence is not None and evidence != find_evidence(connection, claim.job):
            return False
        if close_unit(connection, claim):
            charge(connection, claim)
            if claim.job.request.race:
                _count_stopped_folds(connection, claim.job.seq, [])
            end_job(connection, claim.job.seq, "failed" if error else "succeeded", outcome, error)
    return True


def commit_error(deployment: Deployment, claim: Claim, problem: Problem) -> None:
    """An error that another try would only repeat."""
    if claim.work is not None:
        commit_folds(
            deployment, claim, UnitOutput(errors=dict.fromkeys(claim.work.models, problem))
        )
        return
    with deployment.changing() as connection:
        if lock_job(connection, claim.job.seq) and close_unit(connection, claim):
            charge(connection, claim)
            end_job(connection, claim.job.seq, "failed", error=problem)


def give_back(deployment: Deployment, claim: Claim, cause: RetryCause) -> None:
    with deployment.changing() as connection:
        lock_job(connection, claim.job.seq)
        if unit := held_unit(connection, claim):
            charge(connection, claim)
            retry_or_fail(connection, unit, cause, claim.slots)


def retry_or_fail(connection: Connection, unit: Record, cause: RetryCause, slots: int) -> None:
    if problem := retry(connection, unit, cause, slots):
        end_job(connection, unit.job, "failed", error=problem)
    set_clock(connection, unit.job)
    counters.add(connection, {("retries", cause.code): 1})
