"""A job's predictions and splits, as streams of table pieces."""

from collections.abc import Iterator
from functools import partial
from itertools import islice, starmap
from typing import Any

import numpy as np
import pyarrow as pa
from sqlalchemy import select

from tenfold.db.deployment import Deployment
from tenfold.db.outputs import stored_runs
from tenfold.db.paging import owned
from tenfold.db.tables import datasets, jobs
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.core.data import Column
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.diagnostics import diagnose
from tenfold.execution.opened import OpenedJob
from tenfold.jobs.bounded import bounded
from tenfold.jobs.documents import get_job, model_number
from tenfold.jobs.spooling import Part, TableStream, spooled
from tenfold.spec.diagnostics import Diagnostics
from tenfold.spec.job import CROSS_VALIDATION
from tenfold.spec.names import match_column
from tenfold.spec.problem import TenfoldError
from tenfold.storage.job_files import read_batch, read_predictions
from tenfold.storage.job_ref import JobRef
from tenfold.storage.store import Store

ROWS_PER_PIECE = 100_000
ROLES = pa.array(["train", "test"])


def open_job(deployment: Deployment, project: str, job_id: str, ended: bool = False) -> OpenedJob:
    """A job whose folds are planned or, with `ended`, one that has reached a final status."""
    query = select(jobs, datasets.c.snapshot).select_from(jobs.outerjoin(datasets))
    with deployment.database.reading() as connection:
        job = owned(connection, query, jobs, project, job_id)
    if job.finished_at is None and (ended or not job.total):
        detail = f"Job {job_id} is {job.status}, and has not got that far. Try again later."
        raise TenfoldError("job_not_ready", detail, status=409)
    if not job.total:
        detail = f"Job {job_id} ended ({job.status}) before its folds were made."
        raise TenfoldError("job_has_no_folds", detail, status=409)
    return OpenedJob(JobRef(job.seq, job.id, project, job.request, job.snapshot), deployment.store)


def _complete_models(
    deployment: Deployment, job: OpenedJob, model: str | None
) -> dict[Candidate, list[str]]:
    """The files of each model that ran every fold. Part of a model's would pass for the whole."""
    wanted = job.candidates
    if model is not None:
        wanted = [wanted[model_number([candidate.name for candidate in wanted], model)]]
    with deployment.database.reading() as connection:
        total = connection.scalar(select(jobs.c.total).filter_by(seq=job.ref.seq))
        runs = stored_runs(connection, job.ref.seq, [candidate.index for candidate in wanted])
    complete = {
        job.candidates[at]: stored.files
        for at, stored in runs.get(CROSS_VALIDATION, {}).items()
        if stored.folds * len(job.candidates) == total
    }
    if not complete:
        detail = (
            f"{'No model' if model is None else f'{model!r} never'} ran every fold of this job."
        )
        if job.request.race and model is not None:
            detail += " If the race stopped it, run it in a job without race."
        raise TenfoldError("no_predictions", detail, status=409)
    return complete


def finished_models(deployment: Deployment, project: str, job_id: str) -> list[str]:
    """Those that ran every fold, as some may have in a job that was cut short."""
    try:
        job = open_job(deployment, project, job_id, ended=True)
        complete = _complete_models(deployment, job, None)
    except TenfoldError as error:
        if error.problem.status != 409:
            raise
        return []
    return [each.name for each in job.candidates if each in complete]


def _score_columns(job: OpenedJob, held: Predictions) -> dict[str, Any]:
    columns = {}
    for kind, scores in (("proba", held.proba), ("decision", held.decision)):
        if scores is not None and scores.ndim == 1:
            columns[kind] = scores
        elif scores is not None:
            spelled = (str(c).lower() if isinstance(c, bool) else c for c in job.data.classes)
            columns |= {f"{kind}_{label}": scores[:, at] for at, label in enumerate(spelled)}
    return columns


def predictions_table(
    deployment: Deployment, project: str, job_id: str, model: str | None = None
) -> TableStream:
    job = open_job(deployment, project, job_id, ended=True)
    complete = _complete_models(deployment, job, model)
    return spooled(deployment, job.ref, partial(_prediction_parts, complete))


def _prediction_parts(
    complete: dict[Candidate, list[str]], job: OpenedJob, first: int
) -> tuple[Any, Iterator[Part]]:
    """A part for each model."""
    data = job.data
    classes = pa.array(data.classes) if data.classes else None
    target_type = pa.float64() if classes is None else classes.type
    score_names: dict[str, Any] = {}
    for candidate, files in complete.items():
        sample = read_batch(job.store, files[0], candidate.index, candidate).test
        score_names |= dict.fromkeys(_score_columns(job, sample), pa.float64())
    schema = pa.schema(
        {"model": pa.string(), "fold": pa.int64(), "row": pa.int64()}
        | {"actual": target_type, "predicted": target_type}
        | {name: pa.float64() for name in sorted(score_names, key=lambda n: n[0] != "p")}
    )

    def part_of(candidate: Candidate, files: list[str]) -> Part:
        held = read_predictions(job.store, files, candidate)
        scores = _score_columns(job, held)
        for start in range(0, len(held.rows), ROWS_PER_PIECE):
            piece = slice(start, start + ROWS_PER_PIECE)
            rows = held.rows[piece]
            owner = np.searchsorted(held.offsets, start + np.arange(len(rows)), "right") - 1
            targets = data.y[rows], held.predicted[piece]
            columns = [pa.repeat(candidate.name, len(rows)), held.folds[owner], data.rows[rows]]
            columns += targets if classes is None else map(classes.take, targets)
            columns += [
                scores[name][piece] if name in scores else pa.nulls(len(rows), pa.float64())
                for name in schema.names[len(columns) :]
            ]
            yield pa.record_batch(columns, schema=schema)

    return schema, starmap(part_of, islice(complete.items(), first, None))


def splits_table(
    deployment: Deployment,
    project: str,
    job_id: str,
    fold: int | None = None,
    count: int | None = None,
    tests_only: bool = False,
) -> TableStream:
    """`count` folds from `fold`. By default that one fold or, without it, all."""
    job = open_job(deployment, project, job_id)
    return spooled(deployment, job.ref, partial(_split_parts, fold, count, tests_only))


def _split_parts(
    fold: int | None, count: int | None, tests_only: bool, job: OpenedJob, first: int
) -> tuple[Any, Iterator[Part]]:
    """A part for each fold, or for several small ones."""
    folds, positions = job.folds, job.data.rows
    if fold is not None and fold >= folds.count:
        detail = f"There is no fold {fold}: this job's are numbered 0 to {folds.count - 1}."
        raise TenfoldError("unknown_fold", detail)
    wanted = range(fold or 0, folds.count)[: count or (None if fold is None else 1)]
    schema = pa.schema({"fold": pa.int64(), "row": pa.int64(), "role": pa.string()})
    rows_per_fold = len(folds.tests(np.arange(1))[0]) if tests_only else len(positions)
    folds_per_part = max(1, ROWS_PER_PIECE // rows_per_fold)

    def part_from(start: int) -> Part:
        numbers = wanted[start : start + folds_per_part]
        if tests_only:
            rows, offsets = folds.tests(np.array(numbers))
            side = np.repeat(2 * np.arange(len(numbers)) + 1, np.diff(offsets))
        else:
            sides = [side for number in numbers for side in folds.split(number)]
            side = np.repeat(np.arange(len(sides)), [len(each) for each in sides])
            rows = np.concatenate(sides)
        columns = [numbers[0] + side // 2, positions[rows], ROLES.take(side % 2)]
        yield pa.record_batch(columns, schema=schema)

    return schema, map(part_from, range(0, len(wanted), folds_per_part)[first:])


def diagnostics_of(
    deployment: Deployment, project: str, job_id: str, model: str | None, by: str | None = None
) -> Diagnostics:
    job = open_job(deployment, project, job_id, ended=True)
    if model is None:
        best = get_job(deployment, project, job_id).parsed().best
        model = best.model if best else None
    candidate, files = next(iter(_complete_models(deployment, job, model).items()))
    return bounded(deployment, _diagnose, job.ref, candidate, files, by)


def _diagnose(
    store: Store, ref: JobRef, candidate: Candidate, files: list[str], by: str | None
) -> Diagnostics:
    job, column = OpenedJob(ref, store), None
    if by is not None:
        name = match_column(by, job.table.column_names, "/by")
        column = Column.of(job.table, name).take(job.data.rows)
    held = read_predictions(job.store, files, candidate)
    return diagnose(job.data, held, job.request.metrics, column, job.folds, job.request.cv)
