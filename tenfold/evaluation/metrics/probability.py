"""Metrics of each row's predicted probabilities."""

from typing import Any

import numpy as np

from tenfold.evaluation.core.arrays import Floats
from tenfold.evaluation.metrics.base import cached_per_row, row_mean, skill
from tenfold.evaluation.metrics.held_out import GroundTruth, HeldOut

_EPSILON = np.finfo(np.float64).eps


def _of_actual(held_out: HeldOut, per_class: Floats) -> Floats:
    return np.asarray(per_class[np.arange(len(per_class)), held_out.truth.actual])


@cached_per_row
def _actual_probability(held_out: HeldOut) -> Floats:
    proba = held_out.probabilities
    if proba.shape[1] > 2:
        return _of_actual(held_out, proba)
    # scikit-learn's scorers keep only the second class's, which shows where that is close to 1.
    return np.where(held_out.truth.actual == 1, proba[:, 1], 1 - proba[:, 1])


def _negative_log(probability: Floats) -> Floats:
    return np.asarray(-np.log(probability.clip(_EPSILON, 1 - _EPSILON)))


@cached_per_row
def _log_loss(held_out: HeldOut) -> Floats:
    return _negative_log(_actual_probability(held_out))


@cached_per_row
def _brier(held_out: HeldOut) -> Floats:
    """Summed over the classes; with two, as in scikit-learn, the positive label's term alone."""
    truth, positive = held_out.truth, held_out.truth.data.positive
    if positive is not None:
        misses = held_out.probabilities[:, positive] - (truth.actual == positive)
        return np.asarray(np.square(misses))
    misses = held_out.probabilities - (truth.actual[:, None] == np.arange(len(truth.data.classes)))
    return np.asarray(np.einsum("ij,ij->i", misses, misses))


def _own_class_share(truth: GroundTruth) -> Floats:
    return np.asarray((truth.class_totals / truth.total)[truth.actual, truth.fold])


def _constant_brier(truth: GroundTruth) -> Floats:
    squares = np.square(truth.class_totals / truth.total).sum(axis=0)
    loss: Floats = 1 - 2 * _own_class_share(truth) + truth.each_row(squares)
    return loss if truth.data.positive is None else loss / 2


def _in_top_two(held_out: HeldOut) -> Floats:
    scores = held_out.confidence
    own = _of_actual(held_out, scores)[:, None]
    # scikit-learn breaks ties toward the later class.
    later = np.arange(scores.shape[1]) > held_out.truth.actual[:, None]
    ahead = ((scores > own) | ((scores == own) & later)).sum(axis=1)
    return np.where(np.isnan(scores).any(axis=1), np.nan, ahead < 2)


def _clipped_rows(held_out: HeldOut) -> str | None:
    clipped = len(np.unique(held_out.truth.rows[_actual_probability(held_out) < _EPSILON]))
    if not clipped:
        return None
    return (
        f"{clipped:,} {'row' if clipped == 1 else 'rows'} had no probability for the actual class. "
        f"As in scikit-learn it was clipped to {_EPSILON:.1e}, a loss of {-np.log(_EPSILON):.0f}."
    )


_PROBA: dict[str, Any] = {"task": "classification", "needs": "proba"}
_LOSS: dict[str, Any] = _PROBA | {"greater_is_better": False, "low": 0.0}

LOG_LOSS = row_mean(
    _log_loss,
    description="Mean negative log of the actual class's probability",
    remark=_clipped_rows,
    **_LOSS,
)
BRIER = row_mean(
    _brier,
    description="Mean squared error of the probabilities",
    high=2.0,
    two_class_range=0.5,
    **_LOSS,
)
D2_LOG_LOSS = skill(
    _log_loss,
    lambda truth: _negative_log(_own_class_share(truth)),
    description="Share of the class shares' log loss that the model removes",
    remark=_clipped_rows,
    **_PROBA,
)
D2_BRIER = skill(
    _brier,
    _constant_brier,
    description="Share of the class shares' Brier score that the model removes",
    **_PROBA,
)
TOP_TWO_ACCURACY = row_mean(
    _in_top_two,
    task="classification",
    description="Share of rows whose class is among the two likeliest",
    needs="decision_or_proba",
    classes="many",
    low=0.0,
    high=1.0,
)
