"""Which analyses a job has, what they still need, and their reports as one outcome."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar, get_type_hints

from pydantic import ValidationError

from tenfold.evaluation.analyses.base import Analysis, FinishedRuns, ModelAnalysis
from tenfold.evaluation.analyses.cross_validation import CrossValidation
from tenfold.evaluation.analyses.final_model import FinalModel
from tenfold.evaluation.analyses.final_test import FinalTesting
from tenfold.evaluation.analyses.importance import Importance
from tenfold.evaluation.analyses.learning_curve import LearningCurve
from tenfold.evaluation.analyses.permutation_test import PermutationTest
from tenfold.evaluation.analyses.runs import PreparedJob, Run
from tenfold.evaluation.core.errors import warn_on_error
from tenfold.spec.analyses import OPTIONS, REPORTS, FailedAnalysis
from tenfold.spec.base import Params
from tenfold.spec.job import Outcome
from tenfold.spec.names import term_suggestion
from tenfold.spec.problem import Problem, TenfoldError, pointer_to
from tenfold.spec.request import JobRequest

ANALYSES: dict[str, type[ModelAnalysis]] = {
    "importance": Importance,
    "learning_curve": LearningCurve,
    "permutation_test": PermutationTest,
    "final_model": FinalModel,
}
"""Those that a request may ask for, by their key in `analyses`."""

OPTIONS.types = ANALYSES
REPORTS.types = {
    key: get_type_hints(each.report)["return"] | FailedAnalysis for key, each in ANALYSES.items()
}

Returned = TypeVar("Returned")


def requested_analyses(request: JobRequest) -> dict[str, ModelAnalysis]:
    """Refuses a name or an option that does not exist."""
    found = {}
    for key, options in (request.analyses or {}).items():
        pointer = pointer_to("/analyses", key)
        if key not in ANALYSES:
            hint = term_suggestion(key, ANALYSES)
            raise TenfoldError("unknown_analysis", f"There is no analysis {key!r}. {hint}", pointer)
        try:
            found[key] = ANALYSES[key].model_validate(options)
        except ValidationError as error:
            first = error.errors()[0]
            pointer = pointer_to(pointer, str(first["loc"][0])) if first["loc"] else pointer
            raise TenfoldError("invalid_request", f"{pointer}: {first['msg']}.", pointer) from None
    return found


def next_runs(job: PreparedJob, finished: FinishedRuns) -> list[Run]:
    """Empty when the job is done. Cross-validation goes first, as the others need its winner."""
    runs = CrossValidation().runs(job, finished)
    if all(run in finished for run in runs):
        runs = FinalTesting().runs(job, finished)
        for key, analysis in requested_analyses(job.request).items():
            asked = _or_problem(key, partial(_new_runs, analysis, _seen_by(key, finished)))
            runs += [] if isinstance(asked, Problem) else asked
    return [run for run in runs if run.candidates and run not in finished]


def outcome_of(job: PreparedJob, finished: FinishedRuns) -> Outcome:
    outcome, tests = CrossValidation().report(job, finished), FinalTesting().report(job, finished)
    outcome.final_test, outcome.other_final_tests = tests.final_test, tests.other_final_tests
    for key, analysis in requested_analyses(job.request).items():
        report = _or_problem(key, partial(_report, analysis, _seen_by(key, finished)))
        outcome.analyses[key] = {"error": report} if isinstance(report, Problem) else report
    return outcome


def _seen_by(key: str, finished: FinishedRuns) -> FinishedRuns:
    return replace(finished, prefix=f"{key}/")


def _new_runs(analysis: Analysis, finished: FinishedRuns) -> list[Run]:
    """Those that have yet to run, under the names that the job stores."""
    job = finished.job
    runs = analysis.runs(job, finished)
    if len({run.name for run in runs}) < len(runs):
        raise ValueError("Two of its runs have one name.")
    for candidate in (each for run in runs for each in run.candidates):
        if candidate is not job.candidates[candidate.index]:  # Workers fit the job's own.
            raise ValueError(f"A run holds a changed copy of {candidate.name!r}.")
        if candidate.spec.external:
            detail = f"{candidate.name!r} runs elsewhere, and this analysis would have to fit it."
            raise TenfoldError("model_is_external", detail)
    new = [replace(run, name=finished.prefix + run.name) for run in runs if run not in finished]
    for run in new:
        run.view.apply(job)  # A view that raises does so here, where it fails only its analysis.
    return new


def _report(analysis: Analysis, finished: FinishedRuns) -> Params:
    # If it could not name its runs, that is the error to report.
    if any(run.candidates for run in _new_runs(analysis, finished)):
        raise TenfoldError("timeout", "The job reached its timeout_seconds before this had ended.")
    return analysis.report(finished.job, finished).model_dump(mode="json")


def _or_problem(key: str, call: Callable[[], Returned]) -> Returned | Problem:
    """An analysis that fails leaves the job's scores standing."""
    detail = "Tenfold itself failed here. The worker's log has the cause."
    fault = TenfoldError("internal_error", detail, status=500)
    with warn_on_error(f"The analysis {key}"):
        try:
            return call()
        except TenfoldError as error:
            fault = error
    if fault.is_transient:
        raise fault
    return fault.problem
