"""Running some folds of some models: the one path from any engine to stored scores."""

from collections import defaultdict
from typing import Any
from uuid import uuid4

import numpy as np
from pydantic_core import to_json

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.engines.base import Failure, RunContext
from tenfold.evaluation.engines.registry import engine_named
from tenfold.evaluation.engines.runner import Scored, TimeBudget, UnitResult, run_unit
from tenfold.execution.messages import UnitOutput
from tenfold.execution.opened import OpenedJob
from tenfold.execution.plan import assigned
from tenfold.execution.replay import ReplayEngine
from tenfold.execution.workspace import Workspace
from tenfold.queue.work import OWN_TASK_SECONDS, PACK_SECONDS, REUSE, Claim, PendingWork
from tenfold.spec.job import CROSS_VALIDATION
from tenfold.spec.problem import Problem, TenfoldError
from tenfold.storage.job_files import write_batches
from tenfold.storage.job_ref import Output

TIME_BUDGET = TimeBudget(fold_seconds=OWN_TASK_SECONDS, unit_seconds=2 * PACK_SECONDS)


def run(workspace: Workspace, claim: Claim) -> UnitOutput:
    job, work = workspace.open(claim.job), claim.work
    assert work is not None
    context = job.context(work.run, claim.slots, claim.threads)
    folds = np.concatenate([np.arange(start, stop) for start, stop in work.spans])
    packed = work.folds_per_unit is None
    result = run_unit(
        ReplayEngine(job.store, work) if work.sources else engine_named(work.engine),
        context,
        [job.candidates[model] for model in work.models],
        folds,
        TIME_BUDGET if packed else None,
    )
    scored = [result.scored[model] for model in sorted(result.scored)]
    batches = [each.batch for each in scored]
    # Unit numbers repeat after a restore, and a cache would serve the earlier file.
    file = claim.job.file(f"predictions-{uuid4().hex}.arrow")
    if batches:
        write_batches(job.store, file, batches)
    remaining = work.cut(result.reached)[1]
    return UnitOutput(
        outputs=[
            Output(b.candidate.index, file, work.engine, len(b.test.folds), list(b.warnings))
            for b in batches
        ],
        fold_rows=_fold_rows(scored, job.folds) if work.run.name == CROSS_VALIDATION else {},
        errors={model: _problem(failure) for model, failure in result.failures.items()},
        remaining=remaining if remaining.spans else None,
        declined=_declined(job, context, work, result, folds[: result.reached]),
        seconds_per_fold=result.seconds_per_fold if packed else None,
    )


def _problem(failure: Failure) -> Problem:
    detail = f"Fold {failure.fold} failed: {failure.message}"
    return TenfoldError("fit_failed", detail, failure.candidate.pointer).problem


def _json_rows(scores: Floats) -> list[str]:
    whole = to_json(scores.tolist(), inf_nan_mode="null").decode()
    return whole[1:-1].replace("],", "]\n").split("\n")


def _fold_rows(scored: list[Scored], folds: Folds) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = defaultdict(list)
    any_tuned = any(each.batch.chosen_params for each in scored)
    for each in scored:
        batch, numbers = each.batch, each.batch.test.folds
        columns["model"] += [batch.candidate.index] * len(numbers)
        columns["fold"] += numbers.tolist()
        columns["n_train"] += folds.train_sizes(numbers).tolist()
        columns["n_test"] += batch.test.sizes.tolist()
        columns["fit_seconds"] += batch.fit_seconds.round(9).tolist()
        columns["scores"] += _json_rows(each.scores)
        if each.train_scores is not None:
            columns["train_scores"] += _json_rows(each.train_scores)
        if any_tuned:
            chosen = [to_json(params).decode() for params in batch.chosen_params or ()]
            columns["chosen_params"] += chosen or [None] * len(numbers)
    return dict(columns)


def _spans(folds: Ints) -> list[list[int]]:
    runs = np.split(folds, np.flatnonzero(np.diff(folds) > 1) + 1)
    return [[int(each[0]), int(each[-1]) + 1] for each in runs]


def _declined(
    job: OpenedJob, context: RunContext, work: PendingWork, result: UnitResult, attempted: Ints
) -> list[PendingWork]:
    """New work for the folds that the engine would not vouch for."""
    by_folds: dict[bytes, list[int]] = defaultdict(list)
    for model in work.models:
        scored = result.scored.get(model)
        left = attempted
        if scored is not None:
            left = np.setdiff1d(attempted, scored.batch.test.folds, assume_unique=True)
        if len(left) and model not in result.failures:
            by_folds[left.tobytes()].append(model)
    # Stored predictions that have gone may be made by any engine; all else falls to a refit.
    engines = None if work.engine == REUSE else [engine_named("refit")]
    is_last_resort = work.engine == "refit" or (
        engines and job.candidates[work.models[0]].spec.tune
    )
    assert not (by_folds and is_last_resort), f"{work.engine} is the last resort, and declined"
    pending = []
    for key, models in by_folds.items():
        candidates = [job.candidates[model] for model in models]
        pending += assigned(
            work.run, context, candidates, _spans(np.frombuffer(key, np.int64)), engines
        )
    return pending
