"""The one way in to preprocessing."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.preprocessing.encoders import encode
from tenfold.evaluation.preprocessing.steps import Steps
from tenfold.spec.models import Step

Preprocessor = Callable[[Ints, Ints], tuple[Any, Any]]
"""From a fold's training and test rows to their features, fitted on the training rows."""


def preprocessor(
    preprocess: Literal["auto", "none"] | list[Step], data: Data, seed: int, *, named: bool = False
) -> Preprocessor:
    """`named`: the estimator picks columns by name, so untouched ones come as a DataFrame."""
    if preprocess == "auto":
        return partial(encode, data, seed)
    return Steps([] if preprocess == "none" else preprocess, data, seed, named=named)
