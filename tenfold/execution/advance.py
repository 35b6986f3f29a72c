"""After the last fold: the scores, what they mean, and the final test."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from tenfold.evaluation.analyses.job_findings import job_findings
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.engines.base import Batch, Failure, RunContext
from tenfold.evaluation.engines.registry import assign, engine_named
from tenfold.evaluation.engines.runner import MOST_WARNINGS, run_unit
from tenfold.evaluation.preprocessing.auto import describe
from tenfold.evaluation.statistics.summary import Summary, summarise
from tenfold.execution.messages import Claim, Output, Outputs
from tenfold.execution.opened import OpenedJob
from tenfold.execution.workspace import Workspace
from tenfold.queue.work import REFIT
from tenfold.spec.cv import Holdout
from tenfold.spec.job import FinalTest, Outcome, Result
from tenfold.spec.problem import Problem
from tenfold.spec.scores import Score
from tenfold.storage.job_files import FINAL_PREDICTIONS_FILE, read_predictions, write_batches


def finish(
    workspace: Workspace, order: Claim, outputs: Outputs, errors: dict[int, Problem]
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
        named = (name for rule in request.gate or () for name in (rule.model, rule.champion))
        tested = [name for name in dict.fromkeys([outcome.best.model, *named]) if name in held_out]
        outcome.final_test, *outcome.other_final_tests = _final_tests(job, job.final_test, tested)
    if request.gate is None or errors:  # Else the gate is judged next, on the same data.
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


def _final_tests(job: OpenedJob, split: Folds, models: list[str]) -> list[FinalTest]:
    """The predictions are stored, so that a gate can pair them with another model's."""
    work = replace(job.work(), data=job.all_data, folds=split, train_scores=False)
    by_name = {candidate.name: candidate for candidate in job.candidates}
    fits = [_fit_once(work, by_name[model]) for model in models]
    if batches := [fit for fit in fits if isinstance(fit, Batch)]:
        write_batches(job.store, job.ref.file(FINAL_PREDICTIONS_FILE), batches)
    rows = len(split.split(0)[1])
    return [
        FinalTest(model=fit.candidate.name, rows=rows, scores=_final_scores(work, fit))
        for fit in fits
    ]


def _fit_once(work: RunContext, candidate: Candidate) -> Batch | Failure:
    only_fold = np.zeros(1, dtype=np.int64)
    result = run_unit(next(assign(work, [candidate]))[0], work, [candidate], only_fold)
    if not (result.scored or result.failures):
        result = run_unit(engine_named(REFIT), work, [candidate], only_fold)
    return result.failures.get(candidate.index) or result.scored[candidate.index].batch


def _final_scores(work: RunContext, fit: Batch | Failure) -> dict[str, Score]:
    if isinstance(fit, Failure):
        reason = f"The fit on all the other rows failed: {fit.message}"
        return dict.fromkeys(work.metrics, Score(value=None, aggregation="mean", reason=reason))
    name, cv = fit.candidate.name, Holdout(method="holdout")
    return summarise(work.data, work.folds, cv, work.metrics, {name: lambda: fit.test}).scores[name]
