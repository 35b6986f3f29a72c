"""Every model on every fold: a job's results, comparisons and findings."""

from tenfold.evaluation.analyses.base import Analysis, FinishedRuns
from tenfold.evaluation.analyses.finished import FinishedModel
from tenfold.evaluation.analyses.job_findings import job_findings
from tenfold.evaluation.analyses.race import next_round
from tenfold.evaluation.analyses.runs import PreparedJob, Run
from tenfold.evaluation.engines.runner import MOST_WARNINGS
from tenfold.evaluation.preprocessing.auto import describe
from tenfold.evaluation.statistics.summary import Summary, summarise
from tenfold.spec.job import CROSS_VALIDATION, Outcome, Result


class CrossValidation(Analysis):
    def runs(self, job: PreparedJob, finished: FinishedRuns) -> list[Run]:
        if job.request.race:
            return next_round(job, finished.standing)
        return [Run(CROSS_VALIDATION, job.candidates)]

    def report(self, job: PreparedJob, finished: FinishedRuns) -> Outcome:
        request, loaders = job.request, finished.finishers
        cuts = finished.standing.cuts if request.race else []
        summary = summarise(job.data, job.folds, request.cv, request.metrics, loaders, cuts)
        results = [_result(model, summary) for model in finished.models[CROSS_VALIDATION]]
        uses_auto = any(each.preprocess == "auto" and not each.external for each in request.models)
        of_target = {"columns": [request.dataset.target]}
        of_scores = [finding.model_copy(update=of_target) for finding in summary.findings]
        return Outcome(
            results=results,
            selected=summary.selected,
            comparisons=summary.comparisons,
            findings=[*job_findings(job, results), *of_scores],
            classes=list(job.data.classes) or None,
            preprocessing=describe(job.data) if uses_auto else [],
        )


def _result(model: FinishedModel, summary: Summary) -> Result:
    name, engines = model.candidate.name, model.engine_folds
    return Result(
        model=name,
        params=model.candidate.spec.params,
        rank=summary.ranks.get(name),
        engine=max(sorted(engines), key=engines.__getitem__, default=None),
        engine_folds=engines,
        error=model.error,
        warnings=model.warnings[:MOST_WARNINGS],
        scores=summary.scores.get(name, {}),
        stopped_after=None if model.error or name in summary.scores else model.folds,
    )
