"""One page of a job's results, best first, with the scores of one metric."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil

from tenfold.evaluation.metrics.registry import is_installed, metric_named
from tenfold.spec.job import Job, Result
from tenfold.spec.metrics import as_requested
from tenfold.spec.names import suggestion
from tenfold.spec.problem import TenfoldError
from tenfold.spec.scores import Comparison
from tenfold_client.results.tables import rank_order
from tenfold_service.dashboard.formats import number
from tenfold_service.wording import SUMMARISED, is_clear, summary_text

MODELS_PER_PAGE = 20
MOST_OTHER_METRICS = 3


@dataclass(frozen=True)
class Leaderboard:
    job: Job
    metric: str
    page: int

    @classmethod
    def of(cls, job: Job, metric: str | None, page: int) -> "Leaderboard | None":
        if not job.results:
            return None
        metrics = job.request.metrics
        if metric is not None and metric not in metrics:
            detail = f"This job has no metric {metric!r}. {suggestion(metric, metrics)}"
            raise TenfoldError("unknown_metric", detail)
        return cls(job, as_requested(metric or metrics[0], metrics), min(page, _pages(job)))

    @property
    def pages(self) -> int:
        return _pages(self.job)

    @property
    def other_metrics(self) -> list[str]:
        others = [each for each in self.job.request.metrics if each != self.metric]
        return others[:MOST_OTHER_METRICS]

    @cached_property
    def results(self) -> list[Result]:
        start = (self.page - 1) * MODELS_PER_PAGE
        return ranked(self.job)[start : start + MODELS_PER_PAGE]

    @property
    def summary(self) -> str:
        return summary_text(self.job.model_dump(include=SUMMARISED), number)

    @cached_property
    def higher_is_better(self) -> bool | None:
        """None for a plugin's metric that only the workers have, unless the job shows which."""
        if is_installed(self.metric):
            return metric_named(self.metric).greater_is_better
        for each in self.job.comparisons:
            if each.metric == self.metric and each.better and each.difference:
                return (each.better == each.a) == (each.difference > 0)
        return None

    @cached_property
    def comparisons(self) -> list[Comparison]:
        """Those among the models on this page and the best one, each with its leader first."""
        shown = {result.model for result in (*self.results, ranked(self.job)[0])}
        of_metric = (each for each in self.job.comparisons if each.metric == self.metric)
        places = {result.model: at for at, result in enumerate(ranked(self.job))}
        among = (self._leader_first(each) for each in of_metric if {each.a, each.b} <= shown)
        return sorted(among, key=lambda each: sorted((places[each.a], places[each.b])))

    def _leader_first(self, pair: Comparison) -> Comparison:
        if not pair.difference or self.higher_is_better is None:
            return pair
        turned: dict[str, object] = {}
        if (pair.difference > 0) != self.higher_is_better:
            turned = {"a": pair.b, "b": pair.a, "difference": -pair.difference}
            if span := pair.interval:
                turned["interval"] = span.model_copy(update={"low": -span.high, "high": -span.low})
        pair = pair.model_copy(update=turned)
        # Outcomes stored by 0.1.0 do not name the better model.
        pair.better = pair.a if is_clear(pair.p_adjusted) else None
        return pair

    @cached_property
    def _ends(self) -> tuple[float, float]:
        values: list[float] = []
        for result in self.results:
            if (score := result.scores.get(self.metric)) and score.value is not None:
                values.append(score.value)
                values += (score.interval.low, score.interval.high) if score.interval else ()
        return min(values), max(values)

    def position(self, value: float) -> str:
        """Where a value lies on the scale that this page's intervals share."""
        low, high = self._ends
        return f"{4 + 92 * ((value - low) / (high - low) if high > low else 0.5):.1f}%"


def _pages(job: Job) -> int:
    return ceil(len(job.results) / MODELS_PER_PAGE)


def ranked(job: Job) -> list[Result]:
    """After those with a rank come those that a race kept longest."""
    return sorted(job.results, key=lambda each: (rank_order(each.rank), -(each.stopped_after or 0)))
