"""Cross-validation in rounds, where the request asks for a race."""

from collections.abc import Sequence

from tenfold.evaluation.analyses.finished import FinishedModel
from tenfold.evaluation.analyses.runs import PreparedJob, Run
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.engines.base import RunContext
from tenfold.evaluation.engines.registry import ENGINES
from tenfold.evaluation.engines.tuning import too_quick_to_race
from tenfold.evaluation.statistics.race import Entrant, Race, Standing
from tenfold.spec.job import CROSS_VALIDATION


def standing_of(job: PreparedJob, started: Sequence[FinishedModel]) -> Standing:
    """`started` has the models with the folds that they have run so far: at first, none."""
    if started and all(each.error or each.folds == job.folds.count for each in started):
        return Standing([], [])
    request, exempt = job.request, _exempt(job)
    started = started or [FinishedModel(each, None, {}, [], list) for each in job.candidates]
    entrants = {
        each.candidate.name: Entrant(each.folds, each.predictions, each.candidate not in exempt)
        for each in started
        if each.error is None
    }
    race = Race(job.data, job.folds, request.cv, request.metrics[0])
    return race.standing(entrants, any_failed=len(entrants) < len(started))


def next_round(job: PreparedJob, standing: Standing) -> list[Run]:
    by_name = {each.name: each for each in job.candidates}
    return [
        Run(CROSS_VALIDATION, [by_name[name] for name in names], folds=folds)
        for names, folds in standing.to_run
    ]


def _exempt(job: PreparedJob) -> set[Candidate]:
    """Those whose scores the request asks for by name, and those that stopping would not speed."""
    request = job.request
    named = {name for rule in request.gate or () for name in (rule.model, rule.champion)}
    named |= {options.get("model") for options in (request.analyses or {}).values()}
    fitted = [each for each in job.candidates if not each.spec.external]
    context = RunContext(job.data, job.folds, request.metrics, request.seed, request.train_scores)
    quick = too_quick_to_race(ENGINES, context, fitted)
    return quick | {each for each in job.candidates if each.spec.external or each.name in named}
