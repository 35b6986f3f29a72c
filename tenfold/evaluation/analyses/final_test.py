"""The best model, and any that the gate names, scored once on the rows that were set aside."""

from tenfold.evaluation.analyses.base import Analysis, FinishedRuns
from tenfold.evaluation.analyses.runs import PreparedJob, Run, View
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.core.folds import Folds
from tenfold.spec.cv import Holdout
from tenfold.spec.job import CROSS_VALIDATION, FinalTest, Outcome, final_test_run
from tenfold.spec.scores import Score


class RowsSetAside(View):
    def apply(self, job: PreparedJob) -> tuple[Data, Folds]:
        assert job.final_test is not None
        return job.all_data, job.final_test


class FinalTesting(Analysis):
    def runs(self, job: PreparedJob, finished: FinishedRuns) -> list[Run]:
        if job.final_test is None or finished.best is None:
            return []
        models = finished.models[CROSS_VALIDATION]
        scored = {each.candidate.name: each.candidate for each in models if each.error is None}
        named = (name for rule in job.request.gate or () for name in (rule.model, rule.champion))
        tested = [scored[n] for n in dict.fromkeys([finished.best.name, *named]) if n in scored]
        # A run each, so that no model's scores depend on which others took the test.
        return [Run(final_test_run(each.index), [each], RowsSetAside()) for each in tested]

    def report(self, job: PreparedJob, finished: FinishedRuns) -> Outcome:
        tests = [_scored(job, finished, run) for run in self.runs(job, finished)]
        return Outcome(final_test=tests[0] if tests else None, other_final_tests=tests[1:])


def _scored(job: PreparedJob, finished: FinishedRuns, run: Run) -> FinalTest:
    [model], (_, split) = finished[run], run.view.apply(job)
    name = model.candidate.name
    if model.error is None:
        scores = finished.scores(run, Holdout(method="holdout"))
    else:
        cause = model.error.detail.removeprefix("Fold 0 failed: ")
        reason = f"The fit on all the other rows failed: {cause}"
        unscored = Score(value=None, aggregation="mean", reason=reason)
        scores = dict.fromkeys(job.request.metrics, unscored)
    return FinalTest(model=name, rows=len(split.split(0)[1]), scores=scores)
