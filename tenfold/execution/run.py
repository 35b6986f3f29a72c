"""Running some folds of some models: the one path from any engine to stored scores."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from uuid import uuid4

import numpy as np
from pydantic_core import to_json

from tenfold.evaluation.core.arrays import Floats
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.engines.base import Batch, Failure, RunContext
from tenfold.evaluation.engines.fallback import Declined
from tenfold.evaluation.engines.registry import engine_named, reassign
from tenfold.evaluation.engines.runner import Scored, TimeBudget, run_unit
from tenfold.execution.messages import UnitOutput
from tenfold.execution.plan import pending, spans_of
from tenfold.execution.replay import ReplayEngine
from tenfold.execution.workspace import Workspace
from tenfold.machine import usable_memory
from tenfold.queue.pace import OWN_TASK_SECONDS, PACK_SECONDS, Pace
from tenfold.queue.work import Claim, PendingWork
from tenfold.spec.job import CROSS_VALIDATION
from tenfold.spec.metrics import meaning_of
from tenfold.spec.problem import Problem, TenfoldError
from tenfold.storage.job_files import write_batches
from tenfold.storage.job_ref import StoredOutput

TIME_BUDGET = TimeBudget(fold_seconds=OWN_TASK_SECONDS, unit_seconds=2 * PACK_SECONDS)


def run(workspace: Workspace, claim: Claim) -> UnitOutput:
    job, work = workspace.open(claim.job), claim.work
    assert work is not None
    memory = workspace.settings.fold_memory_bytes or usable_memory() // claim.slots
    context = replace(job.context(work.run, claim.slots, claim.threads), spare_bytes=memory // 4)
    folds = np.concatenate([np.arange(start, stop) for start, stop in work.spans])
    packed = work.folds_per_unit is None
    engines = [ReplayEngine(job.store, work)] if work.sources else job.own_engines(work.run)
    result = run_unit(
        engines[0] if engines else engine_named(work.engine),
        context,
        [job.candidates[model] for model in work.models],
        folds,
        TIME_BUDGET if packed else None,
    )
    scored = [result.scored[model] for model in sorted(result.scored)]
    batches = [each.batch for each in scored]
    if job.keeps_training_scores(work.run):
        batches = [_with_training_scores(each, context.metrics) for each in scored]
    if not job.request.train_scores:
        scored = [replace(each, train_scores=None) for each in scored]
    # Unit numbers repeat after a restore, and a cache would serve the earlier file.
    file = claim.job.file(f"predictions-{uuid4().hex}.arrow")
    if batches:
        write_batches(job.store, file, batches)
    own_seconds = {str(b.candidate.index): b.own_seconds / result.reached for b in batches}
    remaining = work.cut(result.reached)[1]
    return UnitOutput(
        outputs=[
            StoredOutput(b.candidate.index, file, work.engine, len(b.test.folds), list(b.warnings))
            for b in batches
        ],
        fold_rows=_fold_rows(scored, job.folds) if work.run.name == CROSS_VALIDATION else {},
        errors={model: _problem(failure) for model, failure in result.failures.items()},
        remaining=remaining if remaining.spans else None,
        declined=_declined(context, work, result.declined),
        pace=Pace(result.seconds_per_fold, own_seconds) if packed else None,
    )


def _with_training_scores(scored: Scored, metrics: Sequence[str]) -> Batch:
    if scored.train_scores is None:  # Reused, with whatever the earlier job kept.
        return scored.batch
    meanings, folds = list(map(meaning_of, metrics)), scored.train_scores.tolist()
    return replace(scored.batch, collected=[dict(zip(meanings, f, strict=True)) for f in folds])


def _problem(failure: Failure) -> Problem:
    detail = f"Fold {failure.fold} failed: {failure.message}"
    return TenfoldError("fit_failed", detail, failure.candidate.pointer).problem


def _json_rows(scores: Floats) -> list[str]:
    whole = to_json(scores.tolist(), inf_nan_mode="null").decode()
    return whole[1:-1].replace("],", "]\n").split("\n")


def _fold_rows(scored: list[Scored], folds: Folds) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = defaultdict(list)
    any_tuned = any(each.batch.chosen_params for each in scored)
    any_stopped = any(each.batch.rounds for each in scored)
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
        if any_stopped:
            columns["rounds"] += batch.rounds or [None] * len(numbers)
    return dict(columns)


def _declined(context: RunContext, work: PendingWork, declined: Declined) -> list[PendingWork]:
    return [
        pending(work.run, engine, group, spans_of(folds))
        for engine, group, folds in reassign(context, work.engine, declined)
    ]
