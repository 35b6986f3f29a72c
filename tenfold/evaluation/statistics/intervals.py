"""An interval for the score of the model fitted on all rows.

The constants were chosen on the tuning problems of the coverage study. After changing one, run it.
"""

from math import expm1, isfinite, sqrt

from tenfold.evaluation.statistics.estimate import AppliedMetric, Estimate
from tenfold.evaluation.statistics.variance import LEVEL, ScoreVariance, VarianceComponents
from tenfold.spec.scores import Interval

_LASTING_TRAINING_NOISE = 0.1
"""The share of training noise that stays however many fits are averaged."""
_RARE_CLASS_TRAINING_NOISE = 0.5
"""The further share for a rare class, whose few rows decide where a fit puts its boundary."""
_UNSEEN_ROWS = 1.5
"""How many rows of an outcome that was never seen a bounded score allows for."""
FEWEST_TAIL_DEGREES = 3.0
_MOST_STRETCH = 4.0

Ends = tuple[float, float]


def interval_of(applied: AppliedMetric, estimate: Estimate) -> Interval | str:
    """The interval, or why there is none."""
    if applied.metric.no_interval:
        return applied.metric.no_interval
    if _is_biased_by_tiny_folds(applied):
        return (
            "On a few rows at a time this metric is far above its value on many. It can compare "
            "these models, but for its level use stratified_kfold."
        )
    if applied.metric.influence is None:
        return _from_folds(applied, estimate)
    cluster, components = applied.design.cluster_name, estimate.components
    if components is None:
        return f"Too few {cluster.replace('_', ' ')}s carry the score to measure its spread."
    noise, (low, high) = _total_variance(applied, estimate, components), applied.bounds
    centres = {estimate.value}
    if not applied.metric.is_plain_mean and isfinite(estimate.pooled):
        centres.add(estimate.pooled)  # Small folds bias the mean of a ratio, but not the pool.
    if isfinite(high - low):
        shape = "wilson"
        ends = [_wilson(centre, noise, estimate.effective_n, applied) for centre in centres]
    elif noise.variance > 0:
        tail = min(noise.degrees, max(FEWEST_TAIL_DEGREES, components.kurtosis_degrees / 2))
        rise = estimate.tail.rise if estimate.tail else 0.0
        shape = "skewed_t"
        ends = [_skewed(centre, noise, tail, rise, applied) for centre in centres]
    else:
        return "The held-out rows do not vary in what they add to the score."
    lows, highs = zip(*ends, strict=True)
    widest, method = (min(lows), max(highs)), f"{cluster}_{shape}"
    interval = _within_bounds(widest, estimate.value, applied, method)
    if isinstance(interval, Interval) and estimate.tail:
        interval.caveat = estimate.tail.caveat
    return interval


def _is_biased_by_tiny_folds(applied: AppliedMetric) -> bool:
    """Average precision, where nothing larger than a small fold shows how biased its mean is."""
    metric = applied.metric
    return metric.ranks and metric.of_positives and applied.design.leaves_rows_out


def _from_folds(applied: AppliedMetric, estimate: Estimate) -> Interval | str:
    if not applied.compares_folds:
        return "This metric's interval comes from fold scores, and needs two folds large enough."
    margin = applied.design.corrected_variance(estimate.variance, estimate.folds_used).margin()
    if margin == 0:
        return "Every fold has the same score, so there is no spread to measure."
    ends = (estimate.value - margin, estimate.value + margin)
    return _within_bounds(ends, estimate.value, applied, "corrected_t")


def _within_bounds(ends: Ends, value: float, applied: AppliedMetric, method: str) -> Interval | str:
    if not isfinite(ends[1] - ends[0]):
        return "The errors are too large to square."
    low, high = max(ends[0], applied.bounds[0]), min(ends[1], applied.bounds[1])
    return Interval(low=min(low, value), high=max(high, value), level=LEVEL, method=method)


def _total_variance(
    applied: AppliedMetric, estimate: Estimate, components: VarianceComponents
) -> ScoreVariance:
    design, degrees = applied.design, components.degrees
    testing = max(components.testing, estimate.step_variance)
    one_fold = design.fold_share
    if applied.compares_folds:
        # Unstable fits, and folds that differ in kind, show between folds and not between rows.
        between_folds = estimate.variance * one_fold
        if between_folds > testing and design.folds_may_differ:
            degrees = min(degrees, estimate.folds_used - 1)
        testing = max(testing, between_folds)
    share = _LASTING_TRAINING_NOISE + one_fold
    if applied.reweights_classes:
        share += _RARE_CLASS_TRAINING_NOISE * design.imbalance
    return ScoreVariance(testing + share * components.training, degrees)


def _wilson(
    centre: float, noise: ScoreVariance, effective_n: float, applied: AppliedMetric
) -> Ends:
    """Wilson's interval, for the number of trials that would give this variance."""
    low, high = applied.bounds
    share = min(max((centre - low) / (high - low), 0.0), 1.0)
    unseen = _UNSEEN_ROWS / effective_n
    variance = noise.variance / (high - low) ** 2 + unseen / effective_n
    shrinkage = noise.quantile() ** 2 * variance / (share * (1 - share) + unseen)
    middle = (share + shrinkage / 2) / (1 + shrinkage)
    half = sqrt(shrinkage * share * (1 - share) + shrinkage**2 / 4) / (1 + shrinkage)
    return low + (high - low) * (middle - half), low + (high - low) * (middle + half)


def _skewed(
    centre: float, noise: ScoreVariance, tail_degrees: float, rise: float, applied: AppliedMetric
) -> Ends:
    """A t interval on the square-root scale toward the perfect score, and the log scale away."""
    low, high = applied.bounds
    distance = min(centre - low, high - centre)
    near, far = noise.margin(), ScoreVariance(noise.variance, tail_degrees).margin()
    near = distance if near >= 2 * distance else near * (1 - near / (4 * distance))
    if far >= _MOST_STRETCH * distance:
        far *= _MOST_STRETCH
    elif isfinite(distance):
        far = min(distance * expm1(far / distance), _MOST_STRETCH * far)
    if rise:
        far = max(far, applied.metric.error_after_rise(distance, rise) - distance)
    return (centre - near, centre + far) if isfinite(low) else (centre - far, centre + near)
