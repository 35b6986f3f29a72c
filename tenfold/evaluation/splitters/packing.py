"""Folds as plain arrays in folds.npz, so that no library upgrade changes a stored job's splits.

`layout` names the layout, and each of its fields is an array under the field's name. Folds held
inside others have their field's name and a dot as a prefix. Later releases must open these: to
change what a layout's fields mean, add a layout.
"""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.splitters.bootstrap import Draws
from tenfold.evaluation.splitters.holdout import Orders
from tenfold.evaluation.splitters.kfold import Parts
from tenfold.evaluation.splitters.layouts import Grouped
from tenfold.evaluation.splitters.leave_out import AllSubsets, ListedSubsets
from tenfold.evaluation.splitters.time_series import Windows

LAYOUTS: dict[str, Any] = {
    "parts": Parts,
    "orders": Orders,
    "draws": Draws,
    "windows": Windows,
    "all_subsets": AllSubsets,
    "listed_subsets": ListedSubsets,
    "grouped": Grouped,
}
NAMES = {layout: name for name, layout in LAYOUTS.items()}


def pack_folds(folds: Folds, prefix: str = "") -> dict[str, NDArray[Any]]:
    name = NAMES[type(folds)]
    arrays = {f"{prefix}layout": np.array(name)}
    for field in fields(LAYOUTS[name]):
        held = getattr(folds, field.name)
        if isinstance(held, Folds):
            arrays |= pack_folds(held, f"{prefix}{field.name}.")
        else:
            arrays[prefix + field.name] = np.asarray(held)
    return arrays


def unpack_folds(arrays: Mapping[str, NDArray[Any]], prefix: str = "") -> Folds:
    def unpacked(key: str) -> Any:
        if key not in arrays:
            return unpack_folds(arrays, f"{key}.")
        array = arrays[key]
        return array if array.ndim else array.item()

    layout = LAYOUTS[unpacked(f"{prefix}layout")]
    folds: Folds = layout(**{each.name: unpacked(prefix + each.name) for each in fields(layout)})
    return folds
