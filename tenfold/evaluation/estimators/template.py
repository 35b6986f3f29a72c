"""A built estimator or transformer, set up for one job's data, to be copied for each fit."""

from copy import copy, deepcopy
from functools import partial
from typing import Any

from numpy.typing import NDArray

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.estimators import traits
from tenfold.evaluation.estimators.inner_splits import accepts_splits, give_splits
from tenfold.evaluation.estimators.labels import first_code, swaps_classes, translate_labels
from tenfold.evaluation.estimators.nesting import Path, is_a, library_of, walk


class Template:
    def __init__(self, prototype: Any, data: Data, seed: int) -> None:
        self.prototype = prototype
        self.swaps_classes = swaps_classes(prototype, data)
        self.first_code = first_code(prototype, data)
        ordered = data.group is not None or data.time is not None
        parts = list(walk(prototype))
        # scikit-learn's own classes never change a parameter's value, so copies can share them.
        self._flat = len(parts) == 1 and library_of(type(prototype)) == "sklearn"
        self._splits_inside = False
        for part, path in parts:
            takes_ours = ordered and accepts_splits(part, path)
            self._splits_inside |= takes_ours
            _seed(part, seed)
            if data.task == "classification":
                translate_labels(
                    part, path, data, swapped=self.swaps_classes, first=self.first_code
                )
                _score_each_class(part, path)
            if is_a(part, "TargetEncoder"):
                _settle_target_encoder(part, data, None if takes_ours else seed)

    def for_rows(self, data: Data, rows: Ints) -> Any:
        """A new, unfitted copy, to be fitted on these rows."""
        fresh = copy(self.prototype) if self._flat else deepcopy(self.prototype)
        if self._splits_inside:
            for part, path in list(walk(fresh)):
                if accepts_splits(part, path):
                    give_splits(part, data, rows)
        return fresh

    def recode(self, y: NDArray[Any]) -> NDArray[Any]:
        """The target, in the class codes that the copy is to be fitted to."""
        if self.first_code:
            y = y + self.first_code
        return 1 - y if self.swaps_classes else y


def _seed(part: Any, seed: int) -> None:
    unshuffled = hasattr(part, "get_n_splits") and not getattr(part, "shuffle", True)
    if getattr(part, "random_state", 0) is None and not unshuffled:
        part.random_state = seed
    if getattr(getattr(part, "score_func", None), "__name__", "").startswith("mutual_info"):
        part.score_func = partial(part.score_func, random_state=seed)
    if library_of(type(part)) == "lightgbm" and not part.get_params().get("force_row_wise"):
        # Left to itself it times two layouts and keeps the faster, so reruns could differ.
        part.set_params(force_col_wise=True)


def _score_each_class(part: Any, path: Path) -> None:
    """Scores for pairs of classes would be read as scores for classes. Labels do not change."""
    feeds_a_stack = any(
        is_a(owner, "StackingClassifier") and name == "estimators" for owner, name in path
    )
    if is_a(part, *traits.KERNEL_SVC) and not feeds_a_stack:
        part.decision_function_shape = "ovr"


def _settle_target_encoder(encoder: Any, data: Data, seed: int | None) -> None:
    """It would take a whole-number regression target for classes, and shuffle without a seed."""
    from sklearn.model_selection import KFold, StratifiedKFold

    if data.task == "regression" and encoder.target_type == "auto":
        encoder.target_type = "continuous"
    if seed is not None and isinstance(encoder.cv, int) and encoder.shuffle is not False:
        splitter = KFold if encoder.target_type == "continuous" else StratifiedKFold
        own_seed = encoder.random_state if isinstance(encoder.random_state, int) else seed
        encoder.cv = splitter(encoder.cv, shuffle=True, random_state=own_seed)
