"""After the last fold: the scores, what they mean, and the final test."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from tenfold.evaluation.candidates import Candidate
from tenfold.evaluation.engines.registry import assign, engine_named
from tenfold.evaluation.folds import Folds
from tenfold.evaluation.predictions import Predictions
from tenfold.evaluation.preprocessing.auto import describe
from tenfold.evaluation.statistics.summary import Summary, summarise
from tenfold.evaluation.unit import MOST_WARNINGS, run_unit
from tenfold.jobs.files import read_predictions
from tenfold.jobs.lanes import REFIT
from tenfold.jobs.messages import Order, Output, Outputs
from tenfold.jobs.opened import OpenedJob
from tenfold.jobs.steps.findings import job_findings
from tenfold.jobs.steps.workspace import Workspace
from tenfold.spec.cv import Holdout
from tenfold.spec.job import FinalTest, Outcome, Result
from tenfold.spec.problem import Problem
from tenfold.spec.scores import Score


def finish(
    workspace: Workspace, order: Order, outputs: Outputs, errors: dict[int, Problem]
) -> Outcome:
    job = workspace.open(order.job)
    request = job.request
    held_out: dict[str, Callable[[], Predictions]] = {}
    for candidate in job.candidates:
        if candidate.index not in errors:
            stored = outputs[candidate.index]
            assert sum(output.folds for output in stored) == job.folds.count
            files = [output.file for output in stored]
            held_out[candidate.name] = partial(read_predictions, job.store, files, candidate)
    summary = summarise(job.data, job.folds, request.cv, request.metrics, held_out)
    results = [
        _result(candidate, summary, outputs.get(candidate.index, []), errors.get(candidate.index))
        for candidate in job.candidates
    ]
    uses_auto = any(model.preprocess == "auto" and not model.external for model in request.models)
    of_target = {"columns": [request.dataset.target]}
    of_scores = [finding.model_copy(update=of_target) for finding in summary.findings]
    outcome = Outcome(
        results=results,
        selected=summary.selected,
        comparisons=summary.comparisons,
        findings=[*job_findings(job, results), *of_scores],
        classes=list(job.data.classes) or None,
        preprocessing=describe(job.data) if uses_auto else [],
    )
    if job.final_test and outcome.best:
        best = job.candidates[outcome.results.index(outcome.best)]
        outcome.final_test = _final_test(job, job.final_test, best)
    workspace.close(order.job)
    return outcome


def _result(
    candidate: Candidate, summary: Summary, outputs: list[Output], error: Problem | None
) -> Result:
    engines = Counter[str]()
    for output in outputs:
        engines[output.engine] += output.folds
    return Result(
        model=candidate.name,
        params=candidate.spec.params,
        rank=summary.ranks.get(candidate.name),
        engine=max(sorted(engines), key=engines.__getitem__, default=None),
        engine_folds=engines,
        error=error,
        warnings=sorted({each for output in outputs for each in output.warnings})[:MOST_WARNINGS],
        scores=summary.scores.get(candidate.name, {}),
    )


def _final_test(job: OpenedJob, split: Folds, best: Candidate) -> FinalTest:
    work = replace(job.work(), data=job.all_data, folds=split, train_scores=False)
    only_fold = np.zeros(1, dtype=np.int64)
    result = run_unit(next(assign(work, [best]))[0], work, [best], only_fold)
    if not (result.scored or result.failures):
        result = run_unit(engine_named(REFIT), work, [best], only_fold)
    if result.failures:
        reason = f"The fit on all the other rows failed: {result.failures[best.index].message}"
        scores = dict.fromkeys(work.metrics, Score(value=None, aggregation="mean", reason=reason))
    else:
        held_out = {best.name: lambda: result.scored[best.index].batch.test}
        cv = Holdout(method="holdout")
        scores = summarise(work.data, split, cv, work.metrics, held_out).scores[best.name]
    return FinalTest(model=best.name, rows=len(split.split(0)[1]), scores=scores)
