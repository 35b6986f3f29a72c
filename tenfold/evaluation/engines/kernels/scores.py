"""A fitted SVM's outputs by matrix products. libsvm answers for the rows that are in doubt."""

from itertools import combinations, pairwise
from typing import Any

import numpy as np

from tenfold.evaluation.core.arrays import Bools, Floats, offsets_of
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.engines.kernels.matrix import Kernel, Rows
from tenfold.evaluation.engines.quick.learner import quick_outputs
from tenfold.evaluation.engines.shortcuts.rounding import OF_TARGET_SPREAD, ROUNDING, summing_error
from tenfold.evaluation.estimators import sklearn_compat
from tenfold.evaluation.learners.outputs import ModelOutputs

MOST_SCORE_ERROR = 1e-9


def svm_outputs(model: Any, features: Floats, data: Data) -> ModelOutputs:
    with np.errstate(all="ignore"):  # NaN leaves its row in doubt.
        pairs, errors = _pair_scores(model, features)
        error, scores = errors.sum(axis=1), pairs
        if data.task == "regression":
            is_clear = error <= OF_TARGET_SPREAD * data.y.std()
            outputs = ModelOutputs(pairs[:, 0])
        else:
            is_clear = (error <= MOST_SCORE_ERROR) & (abs(pairs) > errors).all(axis=1)
            if (count := len(model.classes_)) == 2:
                outputs = ModelOutputs(model.classes_[(pairs[:, 0] > 0) * 1], None, pairs[:, 0])
            else:
                scores = sklearn_compat.class_scores(pairs, count)
                error += (error > 0) * count * ROUNDING
                is_clear &= np.diff(np.sort(scores)).min(axis=1) >= 2 * error
                outputs = ModelOutputs(model.classes_[np.rint(scores).argmax(axis=1)], None, scores)
        for column in scores.T:
            is_clear &= _keeps_its_rank(column, error)
    if not is_clear.all():
        for ours, exact in zip(
            outputs, quick_outputs(model, features[~is_clear], data), strict=True
        ):
            if ours is not None:
                ours[~is_clear] = exact
    return outputs


def _pair_scores(model: Any, features: Floats) -> tuple[Floats, Floats]:
    """Each row's score for each pair of classes, and how far that may be from libsvm's."""
    kernel, weights = Kernel(model.kernel, sklearn_compat.svm_gamma(model)), _pair_weights(model)
    rounding = summing_error(features.shape[1]) + summing_error(len(weights))
    sums, error = np.zeros((2, len(features), weights.shape[1]))
    support = Rows.of(model.support_vectors_).tiles()
    for down, rows in Rows.of(features).tiles():
        for across, vectors in support:
            values, errors = kernel.between(rows, vectors, rounding)
            sums[down] += values @ weights[across]
            error[down] += (errors + rounding * abs(values)) @ abs(weights[across])
    # Far from every support vector, the error is lost in adding the intercept: the score is exact.
    low, scores, high = (sums + side * error + model.intercept_ for side in (-1, 0, 1))
    return scores, high - low


def _pair_weights(model: Any) -> Floats:
    """By support vector and pair of classes, from libsvm's packed form."""
    packed: Floats = model.dual_coef_
    if len(packed) == 1:
        return packed.T
    of_class = [slice(*ends) for ends in pairwise(offsets_of(model.n_support_))]
    pairs = list(combinations(range(len(of_class)), 2))
    weights = np.zeros((packed.shape[1], len(pairs)))
    for at, (first, second) in enumerate(pairs):
        weights[of_class[first], at] = packed[second - 1, of_class[first]]
        weights[of_class[second], at] = packed[first, of_class[second]]
    return weights


def _keeps_its_rank(scores: Floats, error: Floats) -> Bools:
    """For each row, whether its error can neither make nor break a tie with another row."""
    order = np.argsort(scores)
    low, high = (scores - error)[order], (scores + error)[order]
    apart = np.maximum.accumulate(high)[:-1] < np.minimum.accumulate(low[::-1])[::-1][1:]
    keeps = np.empty(len(scores), dtype=np.bool_)
    keeps[order] = np.append(True, apart) & np.append(apart, True)
    keeps[error == 0] = True
    return keeps
