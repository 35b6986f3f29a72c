"""The splitter for each `cv.method`."""

from typing import Any

from tenfold.evaluation.core.data import Data
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.splitters.base import SplitItems, SplitSize, Splitter
from tenfold.evaluation.splitters.bootstrap import BootstrapSplitter
from tenfold.evaluation.splitters.holdout import HoldoutSplitter, ShuffleSplitter
from tenfold.evaluation.splitters.kfold import KFoldSplitter
from tenfold.evaluation.splitters.leave_out import LeaveOneOutSplitter, LeavePOutSplitter
from tenfold.evaluation.splitters.predefined import PredefinedSplitter
from tenfold.evaluation.splitters.time_series import TimeSeriesSplitter
from tenfold.spec.cv import CV, Holdout
from tenfold.spec.problem import TenfoldError

SPLITTERS: dict[str, type[Splitter[Any]]] = {
    "holdout": HoldoutSplitter,
    "kfold": KFoldSplitter,
    "stratified_kfold": KFoldSplitter,
    "shuffle_split": ShuffleSplitter,
    "leave_one_out": LeaveOneOutSplitter,
    "leave_p_out": LeavePOutSplitter,
    "time_series": TimeSeriesSplitter,
    "predefined": PredefinedSplitter,
    "bootstrap": BootstrapSplitter,
}


def settle(cv: CV, data: Data) -> CV:
    """The options as they apply to this data: a hold-out of dated rows draws nothing."""
    if data.time is None or not isinstance(cv, Holdout):
        return cv
    for option in ("stratify", "seed"):
        if getattr(cv, option):
            raise TenfoldError(
                "option_has_no_effect",
                f"{option} has no effect: with dataset.time set, a hold-out takes the latest rows. "
                f"Remove {option}, or remove dataset.time for a random hold-out.",
                f"/cv/{option}",
            )
    return Holdout.model_validate(cv.to_json() | {"shuffle": False})


def _splitter(cv: CV, data: Data) -> Splitter[Any]:
    items = SplitItems.of(data)
    items.check_splittable()
    return SPLITTERS[cv.method](settle(cv, data), data, items)


def measure(cv: CV, data: Data) -> SplitSize:
    """The size of what `make_folds` would make. Raises the error that it would raise."""
    return _splitter(cv, data).measure()


def make_folds(cv: CV, data: Data) -> Folds:
    """Folds over all of `data`: rows for a final test are taken out before, by `set_aside`."""
    splitter = _splitter(cv, data)
    splitter.measure()
    return splitter.make()
