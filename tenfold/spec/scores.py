"""The numbers that a job reports."""

from typing import Literal

from pydantic import Field

from tenfold.spec.base import Label, Report, Task

Needs = Literal["prediction", "proba", "decision_or_proba"]


class MetricInfo(Report):
    name: str
    description: str
    task: Task
    classes: Literal["any", "two", "many"] | None
    """How many classes it suits; `many` is three or more."""
    greater_is_better: bool
    needs: Needs
    """What a model must give."""
    takes_weights: bool
    low: float | None
    high: float | None
    """The ends of its range; null where it has none."""
    parameters: list[str] = []
    """If there are any, a request gives the metric as an object that holds them."""


class Interval(Report):
    low: float
    high: float
    level: float
    method: str
    caveat: str | None = None
    """Why this interval may hold less often than its level says."""


class Score(Report):
    value: float | None
    """The number to report: `mean` or `pooled`, as `aggregation` says."""
    aggregation: Literal["mean", "pooled"]
    mean: float | None = None
    std: float | None = None
    pooled: float | None = None
    folds_used: int | None = None
    """How many folds the mean covers."""
    baseline: float | None = None
    """What a model that ignores the features scores."""
    naive: float | None = None
    """For a numeric target split by `dataset.time`: what repeating the last training value of
    each series scores."""
    interval: Interval | None = None
    interval_reason: str | None = None
    """Why there is no interval."""
    reason: str | None = None
    """Why there is no value, or what to know about it."""


class ClassCount(Report):
    label: Label
    train: int
    test: int


class CorrectedT(Report):
    """Nadeau and Bengio's test, on the fold scores."""

    statistic: float
    p_value: float


class Comparison(Report):
    a: str
    b: str
    metric: str
    difference: float | None
    """The value of `a` less that of `b`."""
    interval: Interval | None = None
    test: str | None = None
    statistic: float | None = None
    p_value: float | None = None
    """Two-sided."""
    p_adjusted: float | None = None
    """Holm's adjustment, over this metric's comparisons."""
    better: str | None = None
    """The better model, where `p_adjusted` is under 0.05. Null where the gap could be noise."""
    corrected_t: CorrectedT | None = None
    """Null unless the values are means of several folds whose gaps vary."""
    reason: str | None = None


class Finding(Report):
    code: Literal[
        "target_leak",
        "id_column",
        "duplicate_rows",
        "rare_class",
        "rows_dropped",
        "missing_as_class",
        "not_converged",
        "no_better_than_baseline",
        "no_better_than_naive",
        "possible_groups",
        "possible_time_order",
        "selection_bias",
        "inner_split_ignores_groups",
        "heavy_tailed_errors",  # Only in stored outcomes: it is now an interval's caveat.
        "checks_failed",
        "split_chosen",
        "sorted_rows",
        "missing_code",
        "possible_codes",
    ]
    message: str
    columns: list[str] = []
    values: list[str] = Field(default=[], exclude_if=lambda values: not values)
    """For `missing_code`: the codes, as `read.missing` takes them."""
