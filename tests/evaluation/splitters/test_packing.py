"""The stored form of folds. These arrays are what released versions wrote: add, but never edit."""

import subprocess
import sys

import numpy as np
import pytest

from tenfold.evaluation.splitters import make_folds, pack_folds, unpack_folds
from tenfold.evaluation.splitters.packing import LAYOUTS
from tests.evaluation.splitters.support import cv_of, listed, rows_only

STORED = [
    (
        {"layout": "parts", "labels": [[1, 0, 2, 1]], "n_parts": 2, "test_parts": 1},
        [([0, 2, 3], [1]), ([1, 2], [0, 3])],
    ),
    ({"layout": "orders", "orders": [[2, 0, 1]], "n_train": 2}, [([2, 0], [1])]),
    ({"layout": "draws", "draws": [[2, 0, 2]]}, [([2, 0, 2], [1])]),
    ({"layout": "windows", "order": [3, 1, 0, 2], "bounds": [[0, 2, 3, 4]]}, [([3, 1], [2])]),
    ({"layout": "all_subsets", "n_rows": 3, "p": 2}, [([2], [0, 1]), ([1], [0, 2]), ([0], [1, 2])]),
    ({"layout": "listed_subsets", "n_rows": 4, "subsets": [[1, 3]]}, [([0, 2], [1, 3])]),
    (
        {
            "layout": "grouped",
            "groups": [1, 0, 1],
            "of_groups.layout": "all_subsets",
            "of_groups.n_rows": 2,
            "of_groups.p": 1,
        },
        [([0, 2], [1]), ([1], [0, 2])],
    ),
]


@pytest.mark.parametrize(("stored", "splits"), STORED)
def test_stored_folds_open(stored, splits):
    folds = unpack_folds({name: np.array(value) for name, value in stored.items()})
    assert listed(folds) == splits
    assert {name: array.tolist() for name, array in pack_folds(folds).items()} == stored


def test_every_layout_is_pinned():
    assert {stored["layout"] for stored, _ in STORED} == set(LAYOUTS)


@pytest.mark.parametrize(("method", "bytes_a_row"), [("kfold", 1), ("leave_one_out", 0)])
def test_the_stored_form_is_small(method, bytes_a_row):
    arrays = pack_folds(make_folds(cv_of(method), rows_only(100_000)))
    assert sum(array.nbytes for array in arrays.values()) < 100_000 * bytes_a_row + 100


@pytest.mark.parametrize("n", [255, 256, 257, 65_536])
def test_narrow_types_do_not_overflow(n):
    for cv in (cv_of("kfold", n_splits=n, test_folds=2), cv_of("holdout"), cv_of("bootstrap")):
        for data in (rows_only(n), rows_only(n, group=np.arange(n))):
            folds = unpack_folds(pack_folds(make_folds(cv, data)))
            assert np.union1d(*folds.split(folds.count - 1)).tolist() == list(range(n))


def test_splitters_do_not_import_scikit_learn():
    code = "import sys, tenfold.evaluation.splitters; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
