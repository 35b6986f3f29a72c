"""Checks of a model's samplers, wherever it has them."""

from collections.abc import Iterator, Sequence
from typing import Any

from tenfold.evaluation.estimators.inner_splits import accepts_splits
from tenfold.evaluation.estimators.nesting import is_a, is_sampler, steps_of, task_of, walk
from tenfold.evaluation.preprocessing.sampling import makes_rows
from tenfold.spec.problem import TenfoldError


def check_samplers(transformers: Sequence[Any], estimator: Any, pointer: str) -> None:
    """`transformers` are those of `preprocess` and of `resample`."""
    for built in (*transformers, estimator):
        for part, path in walk(built):
            if not is_sampler(part):
                continue
            owner = path[-1][0] if path else estimator
            if is_a(owner, "Pipeline") and task_of(owner) is None:
                detail = (
                    f"{type(part).__name__} changes rows, so it cannot be inside a transformer. "
                    "Make it a step of its own."
                )
                raise TenfoldError("invalid_step", detail, pointer)
            if task_of(estimator) == "regression":
                detail = f"{type(part).__name__} balances classes, and this model is a regressor."
                raise TenfoldError("mixed_tasks", detail, pointer)


def check_weights_survive(transformers: Sequence[Any], estimator: Any, pointer: str) -> None:
    for step in (*transformers, *steps_of(estimator)):
        if is_sampler(step) and makes_rows(step):
            detail = (
                f"{type(step).__name__} makes new rows, which have no weight. Use a sampler that "
                "only copies or drops rows, such as RandomOverSampler, or leave out dataset.weight."
            )
            raise TenfoldError("weights_unsupported", detail, pointer)


def splits_of_made_rows(transformers: Sequence[Any], estimator: Any) -> Iterator[tuple[Any, str]]:
    """The parts whose inner folds cannot follow groups or time, as a sampler made their rows."""
    maker = None
    for step in (*transformers, *steps_of(estimator)):
        if is_sampler(step) and makes_rows(step):
            maker = type(step).__name__
        for part, path in walk(step) if maker else ():
            if accepts_splits(part, path):
                yield (
                    part,
                    f"splits rows that {maker} has made; use tune, which resamples each split",
                )
