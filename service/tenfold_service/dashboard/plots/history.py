"""Where things go in the plot of one metric over time.

Its template draws it, since the points of a picture could not be links. Places are in percent.
"""

# `matplotlib.dates` has no annotations.
# mypy: allow-untyped-calls

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from math import floor, log10

from matplotlib import dates
from matplotlib.ticker import MaxNLocator

from tenfold.jobs.run_facts import RunFacts
from tenfold.spec.history import ScoreItem
from tenfold_service.dashboard.lines import MOST_LINES, lines_of

MOST_POINTS = 600
"""Over all lines. Earlier scores have their line, but no dot."""
LEAST_MARGIN = timedelta(seconds=1)
TIME_FORMATS = ((730, "%b %Y"), (4, "%d %b"), (0.5, "%d %b %H:%M"), (0.005, "%H:%M"), (0, "%X"))
"""Each for a span of at least so many days."""


@dataclass(frozen=True)
class Point:
    score: ScoreItem
    x: float
    y: float
    gate_failure: str


@dataclass(frozen=True)
class Mark:
    """A run that went wrong in a way that no point shows."""

    run: ScoreItem
    x: float
    what: str


class HistoryPlot:
    """`scores` come latest first, with those of failed jobs among them."""

    def __init__(self, scores: Sequence[ScoreItem], facts: Mapping[str, RunFacts]) -> None:
        self._scores, self._facts = scores, facts
        valued = [each for each in scores if each.value is not None]
        lines, self.ignored_labels = lines_of(valued, facts)
        self.lines, self.all_lines = lines[:MOST_LINES], len(lines)
        first, last = scores[-1].finished_at, scores[0].finished_at
        margin = max((last - first) / 25, LEAST_MARGIN)
        self._start, self._end = first - margin, last + margin
        shown = [score for line in self.lines for score in line.scores]
        values = [v for each in shown for v in (each.value, each.low, each.high) if v is not None]
        low, high = min(values, default=0), max(values, default=1)
        room = (high - low) / 20 or abs(high) / 20 or 1
        self._low, self._high = low - room, high + room

    def x(self, moment: datetime) -> float:
        return round(100 * ((moment - self._start) / (self._end - self._start)), 2)

    def y(self, value: float | None) -> float:
        assert value is not None
        return round(100 * (self._high - value) / (self._high - self._low), 2)

    def path(self, scores: Sequence[ScoreItem]) -> str:
        return " ".join(f"{self.x(each.finished_at)},{self.y(each.value)}" for each in scores)

    def band(self, scores: Sequence[ScoreItem]) -> str:
        known = [each for each in scores if each.low is not None]
        edge = [(e.finished_at, e.low) for e in known] + [
            (e.finished_at, e.high) for e in reversed(known)
        ]
        return " ".join(f"{self.x(moment)},{self.y(value)}" for moment, value in edge)

    def points(self, scores: Sequence[ScoreItem]) -> list[Point]:
        most = MOST_POINTS // len(self.lines)
        return [
            Point(score, self.x(score.finished_at), self.y(score.value), failure)
            for at, score in enumerate(scores)
            if (failure := self.gate_failure(score)) or at < most
        ]

    def gate_failure(self, score: ScoreItem) -> str:
        """Why the gate failed, if it did so on this score's model."""
        checks = self._facts[score.job_id].failed_checks if score.job_id in self._facts else ()
        return " ".join(each.reason for each in checks if each.model and each.model == score.model)

    def marks(self) -> list[Mark]:
        crossed = {s.job_id for line in self.lines for s in line.scores if self.gate_failure(s)}
        runs = {each.job_id: each for each in self._scores if each.job_id not in crossed}
        return [
            Mark(run, self.x(run.finished_at), run.status if run.status != "succeeded" else "gate")
            for run in runs.values()
            if run.status != "succeeded" or run.gate_passed is False
        ][:MOST_POINTS]

    def value_ticks(self) -> list[tuple[float, str]]:
        ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(self._low, self._high)
        place = floor(log10(1.01 * (ticks[1] - ticks[0])))
        style = f"z,.{max(0, -place)}f" if abs(place) < 7 else "z.3g"
        inside = [each for each in ticks if self._low <= each <= self._high and self.lines]
        return [(self.y(each), f"{each:{style}}") for each in inside]

    def time_ticks(self) -> list[tuple[float, str]]:
        days = (self._end - self._start) / timedelta(days=1)
        pattern = next(pattern for least, pattern in TIME_FORMATS if days >= least)
        locator = dates.AutoDateLocator(UTC, minticks=2, maxticks=7)
        moments = dates.num2date(locator.tick_values(self._start, self._end), UTC)
        return [(self.x(each), f"{each:{pattern}}") for each in moments if 3 < self.x(each) < 97]
