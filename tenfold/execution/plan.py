"""Turning runs into pending work: each model is awaited, reused, or given to an engine."""

from collections.abc import Mapping

import numpy as np

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.engines.base import Engine, ModelGroup
from tenfold.evaluation.engines.registry import assign
from tenfold.execution.messages import NewRun
from tenfold.execution.opened import OpenedJob
from tenfold.queue.work import EXTERNAL, REUSE, PendingWork, RunRef
from tenfold.storage.job_ref import StoredModel

REUSED_ROWS_PER_UNIT = 2_000_000


def plan(
    job: OpenedJob, run: NewRun, reusable: Mapping[str, StoredModel], slots: int
) -> list[PendingWork]:
    """`reusable` holds other jobs' predictions, by reuse key."""
    if slots > 1:  # A round's few folds must fill the slots, so its models go in smaller groups.
        slots = slots * run.folds // run.folds_now
    context = job.context(run.ref, slots)
    external, sources, to_fit = [], [], []
    for model, key in run.reuse_keys.items():
        if job.candidates[model].spec.external:
            external.append(PendingWork(EXTERNAL, [model], run.spans, run.folds, run=run.ref))
        elif stored := reusable.get(key):
            sources.append((model, stored.outputs[0].model, stored.files))
        else:
            to_fit.append(job.candidates[model])

    size = max(1, REUSED_ROWS_PER_UNIT // (len(context.data) * context.folds.repeats + run.folds))
    reused = [
        PendingWork(REUSE, [model for model, *_ in some], run.spans, run.folds, some, run.ref)
        for some in (sources[start : start + size] for start in range(0, len(sources), size))
    ]
    served = assign(context, to_fit, job.own_engines(run.ref))
    fitted = [pending(run.ref, *each, run.spans) for each in served]
    return external + reused + fitted


def pending(run: RunRef, engine: Engine, group: ModelGroup, spans: list[list[int]]) -> PendingWork:
    models = [each.index for each in group.candidates]
    return PendingWork(engine.name, models, spans, group.folds_per_unit, run=run)


def spans_of(folds: Ints) -> list[list[int]]:
    runs = np.split(folds, np.flatnonzero(np.diff(folds) > 1) + 1)
    return [[int(each[0]), int(each[-1]) + 1] for each in runs]
