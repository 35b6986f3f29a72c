"""The method that `auto` becomes once the rows have their roles, and what its options mean."""

from dataclasses import replace

import numpy as np

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.findings.duplicates import copy_sets
from tenfold.evaluation.splitters import measure
from tenfold.evaluation.splitters.base import SplitItems
from tenfold.evaluation.splitters.time_series import SIZES
from tenfold.spec.cv import CV, Auto, FoldOptions, KFold, TimeSeries, keeps_copies_together
from tenfold.spec.dataset import DatasetRef
from tenfold.spec.problem import TenfoldError

LEAST_TRAINED_ON = 0.5


def options_for_random_folds(cv: Auto) -> list[str]:
    """Those that are set, and that a split by time has no use for."""
    given = cv.model_dump(exclude_defaults=True)
    seeded = ["seed"] if cv.seed and cv.final_test_size is None else []
    return [option for option in ("shuffle", "repeats", "test_folds") if option in given] + seeded


def check_options(cv: CV, dataset: DatasetRef) -> None:
    """Refuse the options that the caller's own group or time leaves without effect."""
    if keeps_copies_together(cv) and dataset.time:
        unused, cause = ["keep_copies_together"], "with dataset.time"
    elif not isinstance(cv, Auto):
        return
    elif dataset.time is None:
        unused = [option for option in SIZES if getattr(cv, option)]
        cause = "without dataset.time"
    else:
        unused, cause = options_for_random_folds(cv), "on the split that dataset.time gives"
    if unused:
        detail = f"{unused[0]} has no effect {cause}. Remove it."
        raise TenfoldError("option_has_no_effect", detail, f"/cv/{unused[0]}")


def at_random(cv: Auto) -> KFold:
    return KFold(method="stratified_kfold", **cv.model_dump(include=set(FoldOptions.model_fields)))


def by_time(cv: Auto) -> TimeSeries:
    return TimeSeries(
        method="time_series",
        seed=None if cv.final_test_size is None else cv.seed,
        min_train_size=None if cv.test_size or cv.max_train_size or cv.step else LEAST_TRAINED_ON,
        **cv.model_dump(include={"n_splits", "final_test_size", *SIZES}),
    )


def concrete(cv: CV, data: Data) -> CV:
    if not isinstance(cv, Auto):
        return cv
    return at_random(cv) if data.time is None else by_time(cv)


def with_folds_that_fit(cv: CV, data: Data) -> CV:
    """With no more folds than there are groups, or timestamps to test on."""
    if isinstance(cv, KFold):
        n_splits = max(2, min(cv.n_splits, SplitItems.of(data).count))
        test_folds = max(1, cv.test_folds * n_splits // cv.n_splits)
        return cv.model_copy(update={"n_splits": n_splits, "test_folds": test_folds})
    return cv.model_copy(update={"n_splits": max(2, measure(cv, data).count)})


def with_copies_as_groups(data: Data, cv: CV) -> Data:
    """As groups, they stay whole in every split, inner or final, and count once in an interval."""
    if not (isinstance(cv, FoldOptions) and cv.keep_copies_together):
        return data
    return replace(data, group=groups_with(copy_sets(data, cv.copies_differ_in or ()), data.group))


def groups_with(sets: Ints, groups: Ints | None) -> Ints:
    """The sets of copies as groups. If there are groups already, those that share a set merge."""
    if groups is None:
        return sets
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    witness, count = np.empty(sets.max() + 1, dtype=np.int64), groups.max() + 1
    witness[sets] = groups
    links = coo_array((np.ones(len(groups)), (groups, witness[sets])), shape=(count, count))
    merged: Ints = connected_components(links, directed=False)[1].astype(np.int64)[groups]
    return merged
