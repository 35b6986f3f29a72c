"""From suspects to the splits worth taking, each with its reason."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from tenfold.evaluation.core.data import Column, Data
from tenfold.evaluation.splitters.base import SplitItems
from tenfold.evaluation.validation.auto_split.methods import options_for_random_folds
from tenfold.evaluation.validation.auto_split.optimism import Optimism, measure_optimism
from tenfold.evaluation.validation.auto_split.suspects import CopiedRows, Suspect, Suspects
from tenfold.spec.base import Report
from tenfold.spec.cv import CV, Auto, KFold, TimeSeries
from tenfold.spec.names import listing, quoted
from tenfold.spec.request import JobRequest
from tenfold.spec.scores import Finding

SUSPICIONS = ("possible_groups", "possible_time_order")


class SplitChoice(Report):
    """What `auto` learned while it chose, stored beside the folds for the job's findings."""

    finding: Finding | None = None
    harmless: list[str] = []
    """Columns that look like an entity or a time, but did not make random folds optimistic."""

    def added_to(self, findings: Iterable[Finding]) -> list[Finding]:
        """The findings with this one, and without those about columns measured as harmless."""
        kept = [each for each in findings if not self._answers(each)]
        return kept if self.finding is None else [self.finding, *kept]

    def _answers(self, finding: Finding) -> bool:
        columns = set(finding.columns)
        return finding.code in SUSPICIONS and bool(columns) and columns <= set(self.harmless)


@dataclass(frozen=True)
class SplitOption:
    request: JobRequest
    """With a group, a time or `keep_copies_together`, from which the method follows."""
    reason: str
    columns: list[str]

    def finding(self, asked: CV, chosen: CV) -> Finding:
        assert isinstance(asked, Auto)
        assert isinstance(chosen, KFold | TimeSeries)
        notes = [self.reason]
        if chosen.n_splits < asked.n_splits:
            notes.append(f"That leaves room for fewer than {asked.n_splits} folds.")
        if isinstance(chosen, TimeSeries) and (unused := options_for_random_folds(asked)):
            notes.append(f"A split by time has no use for {listing(unused)}.")
        notes.append('For plain random folds, set cv.method to "stratified_kfold".')
        return Finding(code="split_chosen", message=" ".join(notes), columns=self.columns)


def _counting_groups(cv: CV, groups: int, rows: int) -> dict[str, Any]:
    """The caller's `final_test_size` counted rows, and will now count groups."""
    if not isinstance(size := cv.final_test_size, int):
        return {}
    return {"final_test_size": max(1, round(size * groups / rows))}


def _features_to_list(request: JobRequest, data: Data, suspect: Suspect) -> list[str] | None:
    """A role takes a column out of the features, unless they are listed.

    A time stays, as a model can follow a trend into the future. A group goes, as its value says
    nothing of a new group, unless a model counts on the table's columns or nothing else is left.
    """
    names = [column.name for column in data.features]
    if request.dataset.features or suspect.column.name not in names:
        return request.dataset.features
    # Steps and parameters may pick columns by name or by position.
    if request.models and all(model.preprocess != "auto" for model in request.models):
        return names
    models = json.dumps([model.to_json() for model in request.models])
    named = {name for name in (*data.left_out, suspect.column.name) if json.dumps(name) in models}
    useful = [name for name in names if name not in data.left_out or name in named]
    stays = (
        suspect.role == "time" or suspect.column.name in named or useful == [suspect.column.name]
    )
    return useful if stays else None


def _by_column(request: JobRequest, data: Data, suspect: Suspect, why: str) -> SplitOption:
    name, features = suspect.column.name, _features_to_list(request, data, suspect)
    roles = {suspect.role: name} | ({"features": features, "exclude": None} if features else {})
    options: dict[str, Any] = {"keep_copies_together": None, "copies_differ_in": None}
    if suspect.role == "group":
        options |= _counting_groups(request.cv, len(suspect.column.levels), len(data))
        what = f"The folds keep the rows of each {name!r} together, so the scores are for new ones."
    else:
        options |= {"shuffle": True, "repeats": 1, "test_folds": 1}
        options |= {} if request.cv.final_test_size else {"seed": 0}
        what = f"The folds train on the past of {name!r} and test on what follows."
    changes: dict[str, Any] = {
        "dataset": request.dataset.model_copy(update=roles),
        "cv": request.cv.model_copy(update=options),
    }
    if suspect.column.arrow.null_count:
        changes["skip_empty_group_or_time"] = True
        what += " Rows where it is empty could belong to either side, and are left out."
    return SplitOption(request.model_copy(update=changes), f"{what} {why}", [name])


def _shown(score: float) -> str:
    return f"{score:,.0f}" if score >= 1_000 else f"{score:.3g}"


def _scores(found: Optimism) -> str:
    at_random, apart = _shown(found.at_random), _shown(found.apart)
    return f"{found.metric} was {at_random} under random folds, and {apart}"


def _why(suspect: Suspect, found: Optimism, every: list[tuple[Suspect, Optimism]]) -> str:
    looks = "an entity with several rows" if suspect.role == "group" else "a time"
    others = "".join(
        f" They also flatter it by {other.column.name!r} ({_shown(its.at_random)} against "
        f"{_shown(its.apart)}): to split by that instead, make it dataset.{other.role}."
        for other, its in every
        if other is not suspect
    )
    return (
        f"It looks like {looks}, and random folds flatter the score: a quick model's "
        f"{_scores(found)} when split by {suspect.column.name!r}.{others}"
    )


def _keeping_copies(request: JobRequest, data: Data, copies: CopiedRows) -> SplitOption:
    options = {"keep_copies_together": True, "copies_differ_in": copies.differ_in or None}
    options |= _counting_groups(request.cv, int(copies.groups.max()) + 1, SplitItems.of(data).count)
    but = f", but for {quoted(copies.differ_in)}" if copies.differ_in else ""
    reason = (
        f"Copies of a row stay in one fold: {len(data) - len(copies.originals):,} of the "
        f"{len(data):,} rows repeat another in features and target{but}, far more than chance "
        "gives, so a model would be tested on rows that it had trained on."
    )
    sets = Suspect("group", Column("", "number", pa.chunked_array([copies.groups])))
    if (found := measure_optimism(data, sets)) is not None:
        reason += f" A quick model's {_scores(found)} with the copies together."
    cv = request.cv.model_copy(update=options)
    return SplitOption(request.model_copy(update={"cv": cv}), reason, [])


def split_options(
    request: JobRequest, data: Data, suspects: Suspects
) -> tuple[list[SplitOption], list[str]]:
    """The splits that are better than random folds, best first, and the harmless columns."""
    if suspects.inherited is not None:
        why = "The earlier runs of this series were split so, and like is compared with like."
        return [_by_column(request, data, suspects.inherited, why)], []
    rows = data if suspects.copies is None else suspects.copies.originals
    tried = [(each, measure_optimism(rows, each)) for each in suspects.columns]
    measured = [(suspect, found) for suspect, found in tried if found is not None]
    by_time = [pair for pair in measured if pair[1].is_optimistic and pair[0].role == "time"]
    by_group = [pair for pair in measured if pair[1].is_optimistic and pair[0].role == "group"]
    # Of several times the finest will do. Dates and named entities come before mere patterns.
    optimistic = sorted(by_time[:1] + by_group, key=lambda at: (not at[0].is_evident, -at[1].rise))
    options = [
        _by_column(request, data, suspect, _why(suspect, found, optimistic))
        for suspect, found in optimistic
    ]
    if suspects.copies is not None:
        options.append(_keeping_copies(request, data, suspects.copies))
    return options, [suspect.column.name for suspect, found in measured if found.is_harmless]
