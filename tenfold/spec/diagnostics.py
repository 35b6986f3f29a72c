"""A closer look at one model's held-out predictions."""

from typing import Literal

from tenfold.spec.base import Label, Report
from tenfold.spec.scores import Interval


class ClassScores(Report):
    label: Label
    support: float
    """The predictions whose row has this class, or their weight."""
    precision: float | None
    recall: float | None
    f1: float | None


class RocCurve(Report):
    """One class against the rest: the mean of the folds' curves."""

    label: Label
    false_positive_rate: list[float]
    true_positive_rate: list[float]
    thresholds: list[float | None]
    """For each point, the lowest threshold whose false positive rate over all folds is no higher.
    A probability, where the model gives them; rows at or above it count as this class."""
    roc_auc: float
    folds_used: int


class PrecisionRecallCurve(Report):
    """One class against the rest: the mean of the folds' curves."""

    label: Label
    recall: list[float]
    precision: list[float]
    thresholds: list[float | None]
    """For each point, the highest threshold whose recall over all folds is no lower."""
    average_precision: float
    folds_used: int


class CalibrationCurve(Report):
    """A point for each tenth of the range of probabilities that holds a prediction."""

    label: Label
    predicted: list[float]
    observed: list[float]
    support: list[float]


class Histogram(Report):
    edges: list[float]
    support: list[float]
    """One fewer than `edges`."""


class ResidualTrend(Report):
    """A point for each tenth of the predictions, from the lowest."""

    predicted: list[float]
    mean: list[float]
    rmse: list[float]


class ResidualPoints(Report):
    """A seeded sample to plot, which always holds the largest residuals."""

    row: list[int]
    actual: list[float]
    predicted: list[float]


class Residuals(Report):
    """The actual value less the predicted one."""

    mean: float
    std: float
    quantiles: dict[str, float]
    histogram: Histogram
    trend: ResidualTrend
    points: ResidualPoints


class Gap(Report):
    """A segment's value less that of all the other rows."""

    difference: float
    interval: Interval | None = None
    p_value: float | None = None
    """Two-sided. Null where a side has too few independent rows, groups or blocks of time."""
    p_adjusted: float | None = None
    """Holm's adjustment, over the segments."""


class Rate(Report):
    value: float | None
    interval: Interval | None
    gap: Gap | None


class Segment(Report):
    kind: Literal["value", "range", "other", "missing"]
    value: Label | None = None
    low: Label | None = None
    high: Label | None = None
    """A range's least and greatest values."""
    predictions: int
    rows: int
    """Distinct rows, however often each was tested."""
    scores: dict[str, float | None]
    intervals: dict[str, Interval | None]
    gaps: dict[str, Gap | None]
    rates: dict[str, Rate] | None = None
    """For two classes: `selection_rate` (the share predicted to be positive),
    `false_positive_rate` and `false_negative_rate`."""


class Breakdown(Report):
    column: str
    segments: list[Segment]


class Diagnostics(Report):
    predictions: int
    """A row counts once for each fold that tests it."""
    classes: list[Label] | None = None
    confusion_matrix: list[list[float]] | None = None
    """A line for each actual class and a column for each predicted one, in `classes` order."""
    per_class: list[ClassScores] | None = None
    roc: list[RocCurve] | None = None
    precision_recall: list[PrecisionRecallCurve] | None = None
    calibration: list[CalibrationCurve] | None = None
    residuals: Residuals | None = None
    by: Breakdown | None = None
    notes: list[str] = []
    """Why a part that suits the task is absent or incomplete."""
