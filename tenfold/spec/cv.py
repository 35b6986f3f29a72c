"""How the rows are split."""

import re
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StrictBool,
    StrictInt,
    TypeAdapter,
    model_validator,
)

from tenfold.spec.base import Count, Name, Seed, Spec

Share = Annotated[float, Field(strict=True, gt=0, lt=1)]
Size = Count | Share
Gap = Annotated[StrictInt, Field(ge=0, le=10**9)]
DURATION = "P{}{}{}{}(?:T{}{}{})?".format(*(rf"(?:([0-9]{{1,9}}){unit})?" for unit in "YMWDHMS"))


def _checked_duration(text: str) -> str:
    if not re.fullmatch(DURATION, text) or not re.search("[0-9]", text) or text.endswith("T"):
        raise ValueError(
            f"{text!r} is no ISO 8601 duration in whole units; write one such as P28D, P3M or "
            "PT12H, or a count of timestamps without quotes"
        )
    return text


def _or_duration(count: Any) -> BeforeValidator:
    """Reads a value as the one kind that it is, so that a fault has one message."""
    read_count = TypeAdapter(count).validate_python
    return BeforeValidator(
        lambda given: _checked_duration(given) if isinstance(given, str) else read_count(given)
    )


def _not_empty(size: int | str) -> int | str:
    if isinstance(size, str) and not re.search("[1-9]", size):
        raise ValueError(f"{size!r} is no time at all")
    return size


Duration = Annotated[str, Field(pattern=f"^{DURATION}$", examples=["P28D"])]
TimeGap = Annotated[Gap | Duration, _or_duration(Gap)]
TimeSize = Annotated[Count | Duration, _or_duration(Count), AfterValidator(_not_empty)]
AtLeastTwo = Annotated[StrictInt, Field(ge=2, le=10**9)]


class Method(Spec):
    seed: Seed | None = None
    """0 by default, where the method draws at random. Also each model's unset `random_state`."""
    final_test_size: Size | None = None
    """Rows to set aside first, as a share or a count. The best model is scored on them once."""

    def draws_at_random(self) -> bool:
        return False

    def is_stratified(self) -> bool:
        return False

    @model_validator(mode="after")
    def _seed_has_effect(self) -> Self:
        if self.draws_at_random() or self.final_test_size is not None:
            self.seed = self.seed or 0
        elif self.seed:
            raise ValueError(
                f"seed {self.seed} has no effect, as these splits are not drawn at random; "
                "to seed a model, set random_state in its params"
            )
        else:
            self.seed = None
        return self


class Holdout(Method):
    """One split. With `dataset.time` it tests on the latest rows."""

    method: Literal["holdout"]
    test_size: Size = 0.2
    """A share or a count of the rows, or of the groups."""
    shuffle: StrictBool = True
    """False tests on the last rows."""
    stratify: StrictBool = False
    """Keep the class shares, or the spread of a numeric target, the same on both sides."""

    def draws_at_random(self) -> bool:
        return self.shuffle

    def is_stratified(self) -> bool:
        return self.stratify

    @model_validator(mode="after")
    def _stratify_shuffles(self) -> Self:
        if self.stratify and not self.shuffle:
            raise ValueError("stratify needs shuffle: an unshuffled hold-out is the last rows")
        return self


class FoldOptions(Method):
    n_splits: AtLeastTwo = 5
    shuffle: StrictBool = True
    repeats: Count = 1
    test_folds: Count = 1
    keep_copies_together: StrictBool | None = None
    """Treat rows that are equal in features and target as one group. `auto` sets it where there
    are more of them than chance gives."""
    copies_differ_in: Annotated[list[Name], Field(min_length=1)] | None = None
    """Features in which copies need not be equal, such as an id."""

    def draws_at_random(self) -> bool:
        return self.shuffle

    @model_validator(mode="after")
    def _options_agree(self) -> Self:
        if self.repeats > 1 and not self.shuffle:
            raise ValueError(f"repeats {self.repeats} needs shuffle, or each repeat is the same")
        if self.test_folds >= self.n_splits:
            raise ValueError(
                f"test_folds {self.test_folds} leaves nothing to train on; "
                f"the largest valid value is {self.n_splits - 1}"
            )
        if self.copies_differ_in and not self.keep_copies_together:
            raise ValueError("copies_differ_in has no effect without keep_copies_together")
        return self


class KFold(FoldOptions):
    """`n_splits` parts. Run i tests on `test_folds` consecutive parts from part i."""

    method: Literal["kfold", "stratified_kfold"]

    def is_stratified(self) -> bool:
        return self.method == "stratified_kfold"


class Auto(FoldOptions):
    """Stratified k-fold, unless that would flatter the score: then copies of a row stay together,
    or the split is by a group or by time. The job's request shows the method that it became."""

    method: Literal["auto"]
    gap: TimeGap = 0
    """With `dataset.time`: as in `time_series`, like `test_size`, `max_train_size` and `step`."""
    test_size: TimeSize | None = None
    max_train_size: TimeSize | None = None
    step: TimeSize | None = None


class ShuffleSplit(Method):
    """Independent random hold-outs, whose test rows may overlap."""

    method: Literal["shuffle_split"]
    n_splits: Count = 10
    test_size: Size = 0.2
    stratify: StrictBool = False

    def draws_at_random(self) -> bool:
        return True

    def is_stratified(self) -> bool:
        return self.stratify


class LeaveOneOut(Method):
    """Each row, or group, is the test set once."""

    method: Literal["leave_one_out"]


class LeavePOut(Method):
    """Each set of `p` rows, or groups, is the test set once."""

    method: Literal["leave_p_out"]
    p: Count
    max_splits: Count | None = None
    """Run a seeded uniform sample of this many splits."""

    def draws_at_random(self) -> bool:
        return self.max_splits is not None


class TimeSeries(Method):
    """Train on the past and test on what follows. Sizes count distinct timestamps or,
    where `dataset.time` holds dates, may be ISO 8601 durations such as `P28D`."""

    method: Literal["time_series"]
    n_splits: AtLeastTwo = 5
    gap: TimeGap = 0
    """Left unused between each fold's training and test rows."""
    test_size: TimeSize | None = None
    """Default: `step`, or else the timestamps divided by one more than `n_splits`."""
    step: TimeSize | None = None
    """How far each split moves on. The last ends with the data. Default: `test_size`."""
    max_train_size: TimeSize | None = None
    """Default: all of the past."""
    min_train_size: Share | None = None
    """The share of the rows that the first fold trains on, at least. The later timestamps are
    shared among the folds, of which there are fewer than `n_splits` if too few are left."""

    @model_validator(mode="after")
    def _sizes_agree(self) -> Self:
        if self.min_train_size and (self.test_size or self.max_train_size or self.step):
            raise ValueError("min_train_size cannot go with test_size, max_train_size or step")
        return self


class Predefined(Method):
    """Each value of `column` is one test fold. Rows with the number -1 are never tested."""

    method: Literal["predefined"]
    column: Name


class Bootstrap(Method):
    """Train on a draw with replacement, and test on the rows left out of it."""

    method: Literal["bootstrap"]
    n_splits: Count = 25

    def draws_at_random(self) -> bool:
        return True


def in_full(cv: object) -> object:
    """A number of folds, a method's name, or options without one, as a whole `cv`."""
    if isinstance(cv, str):
        return {"method": cv}
    options = {"n_splits": cv} if type(cv) is int else cv
    return {"method": "auto", **options} if isinstance(options, dict) else options


def for_dated_rows(options: object) -> object:
    """The defaults that differ when `dataset.time` is set."""
    match in_full(options):
        case {"method": "holdout", "shuffle": True} | {"method": "holdout", "stratify": True}:
            raise ValueError(
                "cv.shuffle and cv.stratify have no effect: with dataset.time set, a hold-out "
                "takes the latest rows; remove them, or remove dataset.time for a random one"
            )
        case {"method": "holdout", **rest}:
            return {"method": "holdout", "shuffle": False, **rest}
    return options


_Methods = Annotated[
    Auto
    | Holdout
    | KFold
    | ShuffleSplit
    | LeaveOneOut
    | LeavePOut
    | TimeSeries
    | Predefined
    | Bootstrap,
    Field(discriminator="method"),
]
CV = Annotated[
    _Methods, BeforeValidator(in_full, json_schema_input_type=_Methods | AtLeastTwo | Name)
]
METHODS: dict[str, type[Method]] = {
    name: method
    for method in get_args(get_args(_Methods)[0])
    for name in get_args(method.model_fields["method"].annotation)
}


def keeps_copies_together(cv: CV) -> bool:
    return isinstance(cv, FoldOptions) and bool(cv.keep_copies_together)


def splits_by_time(cv: CV, has_time: bool) -> bool:
    return isinstance(cv, TimeSeries) or (has_time and isinstance(cv, Holdout))
