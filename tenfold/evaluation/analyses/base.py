"""What an analysis is: it asks for runs, and reports on them once they have finished."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tenfold.evaluation.analyses.finished import FinishedModel
from tenfold.evaluation.analyses.race import standing_of
from tenfold.evaluation.analyses.runs import PreparedJob, Run
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.statistics.race import Standing
from tenfold.evaluation.statistics.summary import Loaders, Summary, best_model, summarise
from tenfold.spec.base import Name, Report, Spec
from tenfold.spec.cv import CV
from tenfold.spec.job import CROSS_VALIDATION
from tenfold.spec.problem import TenfoldError
from tenfold.spec.scores import Score


@dataclass(frozen=True)
class FinishedRuns:
    job: PreparedJob
    models: Mapping[str, Sequence[FinishedModel]]
    """By the name of their run, in the order of the job's candidates."""
    prefix: str = ""
    """Of the asking analysis's runs, which keeps their names apart from the others'."""
    _memo: dict[str, Any] = field(default_factory=dict)

    def __contains__(self, run: Run) -> bool:
        return run.folds is None and self.prefix + run.name in self.models

    def __getitem__(self, run: Run) -> Sequence[FinishedModel]:
        return self.models[self.prefix + run.name]

    def summary(self, run: Run, cv: CV | None = None) -> Summary:
        """Scores of the run's models that did not fail. `cv` is for folds unlike the job's own."""
        request, loaders = self.job.request, _loaders(self[run])
        return summarise(*run.view.apply(self.job), cv or request.cv, request.metrics, loaders)

    def scores(self, run: Run, cv: CV | None = None) -> dict[str, Score]:
        """For a run of one model. Raises the model's error, if it failed."""
        [model] = self[run]
        model.raise_error()
        return self.summary(run, cv).scores[model.candidate.name]

    @property
    def standing(self) -> Standing:
        """Of the job's race."""
        if "standing" not in self._memo:
            self._memo["standing"] = standing_of(self.job, self.models.get(CROSS_VALIDATION, []))
        standing: Standing = self._memo["standing"]
        return standing

    @property
    def finishers(self) -> Loaders:
        """The models that ran every fold of the cross-validation."""
        models = self.models[CROSS_VALIDATION]
        return _loaders([each for each in models if each.folds == self.job.folds.count])

    @property
    def best(self) -> Candidate | None:
        """The winner of the cross-validation. None if no model has a score."""
        if "best" not in self._memo:
            job, loaders = self.job, self.finishers
            name = best_model(job.data, job.folds, job.request.cv, job.request.metrics[0], loaders)
            self._memo["best"] = next((each for each in job.candidates if each.name == name), None)
        best: Candidate | None = self._memo["best"]
        return best

    def first_score(self, candidate: Candidate) -> Score:
        """A model's cross-validated score on the first metric, as the job reports it."""
        job, metric = self.job, self.job.request.metrics[0]
        if "first" not in self._memo:
            loaders = self.finishers
            self._memo["first"] = summarise(job.data, job.folds, job.request.cv, [metric], loaders)
        summary: Summary = self._memo["first"]
        return summary.scores[candidate.name][metric]

    def cross_validated(self, candidate: Candidate) -> FinishedModel:
        return next(each for each in self.models[CROSS_VALIDATION] if each.candidate is candidate)


def _loaders(models: Sequence[FinishedModel]) -> Loaders:
    return {each.candidate.name: each.predictions for each in models if each.error is None}


class Analysis(Spec, ABC):
    """Its fields are the options that a request may give it."""

    @abstractmethod
    def runs(self, job: PreparedJob, finished: FinishedRuns) -> list[Run]:
        """All the runs that it needs, as far as those that have finished show.

        It is asked again whenever the job's runs have all finished, until it names no new one.
        """

    @abstractmethod
    def report(self, job: PreparedJob, finished: FinishedRuns) -> Report:
        """Called once every run of the job has finished."""


class Work(NamedTuple):
    """What counts toward the limits on fold results and on predicted values."""

    fits: int
    values: int

    def times(self, runs: int) -> "Work":
        return Work(self.fits * runs, self.values * runs)


@dataclass(frozen=True)
class JobSize:
    one_model: Work
    """Of cross-validating it."""
    models: int
    columns: int


class ModelAnalysis(Analysis, ABC):
    """An analysis that a request may ask for. It is about one of the job's models."""

    model: Name | None = None
    """The name of a result. Default: the best."""

    def candidate(self, finished: FinishedRuns) -> Candidate:
        """The model to analyse. Raises if there is no best, or if the one that is named failed."""
        if self.model is not None:
            named = next(each for each in finished.job.candidates if each.name == self.model)
            finished.cross_validated(named).raise_error()
            return named
        if finished.best is None:
            raise TenfoldError("no_best_model", "No model has a score, so there is no best one.")
        return finished.best

    def wants_training_scores(self) -> bool:
        """If so, a job of one model keeps them from its cross-validation, which saves a refit."""
        return False

    def work(self, size: JobSize) -> Work:
        """What it adds to the job, which is refused if that takes it past a limit."""
        return size.one_model
