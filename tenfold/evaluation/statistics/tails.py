"""Heavy-tailed errors: a sample that has not met the worst of them cannot show their variance."""

from typing import NamedTuple

import numpy as np

from tenfold.evaluation.core.arrays import Floats
from tenfold.evaluation.metrics.base import Metric
from tenfold.evaluation.metrics.held_out import HeldOut
from tenfold.evaluation.statistics.design import ResamplingDesign

_LIGHT, _HEAVY = 4.5, 6.0
"""A loss's mean square over its squared mean. For squared normal errors it is 3."""
_UNSEEN_OVER_WORST = 15.0
"""The loss of a row that was not drawn, over the worst that was. Chosen on the tuning problems."""
_MOST_RISE = 1.0
_RISE_THAT_MATTERS = 0.5


class HeavyTail(NamedTuple):
    rise: float
    """The share by which one unseen row could raise the mean loss."""
    caveat: str | None


def heavy_tail(metric: Metric, held_out: HeldOut, design: ResamplingDesign) -> HeavyTail | None:
    """None where the tail is light, or the metric is not the mean loss of a numeric target."""
    if metric.loss is None or metric.task != "regression":
        return None
    if (key := (HeavyTail, metric.loss)) not in held_out.per_fold:  # rmse and r2 share a loss.
        held_out.per_fold[key] = _tail_of(metric.loss(held_out), design)
    tail: HeavyTail | None = held_out.per_fold[key]
    return tail


def _tail_of(loss: Floats, design: ResamplingDesign) -> HeavyTail | None:
    weight = design.by_fold.weight
    weighted = loss if weight is None else loss * weight
    total = weighted.sum()
    unevenness = (weighted @ loss) / total * (design.whole.total[0] / total)
    if not _LIGHT < unevenness < np.inf:
        return None
    heaviness = min(1.0, (unevenness - _LIGHT) / (_HEAVY - _LIGHT))
    worst = min(1.0, float(weighted.max() / total) * design.predictions / design.tested_rows)
    rise = heaviness * min(_MOST_RISE, _UNSEEN_OVER_WORST * worst)
    if heaviness < 1 or rise < _RISE_THAT_MATTERS:
        return HeavyTail(rise, None)
    caveat = (
        f"The errors are heavy-tailed: the worst row makes {worst:.0%} of the loss. The interval "
        "allows for a worse one, but new data may pass even that. Check the worst rows, transform "
        "the target, or score with median_ae."
    )
    return HeavyTail(rise, caveat)
