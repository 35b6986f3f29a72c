"""The naive forecast, which repeats each series' last training value, as a rival to the models."""

import numpy as np

from tenfold.evaluation.metrics.forecasts import SeriesHistory
from tenfold.evaluation.metrics.held_out import HeldOut
from tenfold.evaluation.statistics.comparisons import ROUNDING
from tenfold.evaluation.statistics.design import ResamplingDesign
from tenfold.evaluation.statistics.estimate import AppliedMetric
from tenfold.spec.cv import splits_by_time
from tenfold.spec.scores import Finding, Score


def naive_forecast(design: ResamplingDesign) -> HeldOut | None:
    """None unless the target is numeric, and the folds train on the past of a time column."""
    data, truth = design.data, design.by_fold
    if data.task != "regression" or data.time is None or not splits_by_time(design.cv, True):
        return None
    history = SeriesHistory.of(data)
    trained = (history.time[design.folds.split(fold)[0]] for fold in design.fold_numbers.tolist())
    spans = np.array([(times.min(), times.max() + 1) for times in trained])
    start, stop = spans.repeat(truth.sizes, axis=0).T
    return HeldOut(truth, history.last_value(truth.rows, start, stop))


def no_better_than_naive(model: str, applied: AppliedMetric, score: Score) -> Finding | None:
    """`score` is that of `model`, the best."""
    if score.value is None or score.naive is None:
        return None
    if applied.sign * (score.value - score.naive) > ROUNDING * abs(score.naive):
        return None
    of_each = "" if applied.design.data.series is None else " of each series"
    return Finding(
        code="no_better_than_naive",
        message=(
            f"No model beats the naive forecast. The best, {model!r}, has {applied.name} "
            f"{score.value:.4g}; repeating the last training value{of_each} scores "
            f"{score.naive:.4g}. Add earlier values of the target as features, predict its "
            "change, or use the naive forecast."
        ),
    )
