"""Copies of a row, and whether they are on both sides of a split."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.core.data import Column, Data
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.findings.crossing import crossing_share
from tenfold.evaluation.findings.table_sample import TableSample, affordable, comparable
from tenfold.spec.names import quoted
from tenfold.spec.scores import Finding

COMPARED_ROWS = 3_000
FEWEST_COPIES = 3
LEAST_SHARE = 0.005
MOST_UNMOVED = 0.1
MOST_BY_CHANCE = 0.25
LEAST_UNUSUAL = 0.2
MISSED_BY_LUCK = 4
FEWEST_FOR_NEAR_COPIES = 3
CLOSE = 0.1
FEWEST_REPEATED_SETS = 15
MOST_ALIKE = 0.05
_ODD = np.uint64(0x9E3779B97F4A7C15)

Hashes = NDArray[np.uint64]


def _hashed(values: Floats, salt: Hashes | np.uint64) -> Hashes:
    bits = values.view(np.uint64)
    hashes: Hashes = bits >> np.uint64(32)
    hashes ^= bits
    hashes += salt
    hashes *= _ODD
    return hashes


def _rows_with_their_copies(sample: TableSample, features: list[int]) -> Ints:
    """A sample that is drawn by value, so that a row's copies are in it whenever the row is."""
    rows, most = np.arange(len(sample.data)), affordable(COMPARED_ROWS, len(features))
    by_variety = sorted(features, key=lambda at: (sample.is_label[at], -sample.levels[at]))
    if len(features) >= FEWEST_FOR_NEAR_COPIES:  # The most varied is where near copies differ.
        by_variety.append(by_variety.pop(0))
    for at in by_variety:
        if len(rows) <= most:
            break
        if sample.levels[at] > 1:
            column = sample.columns[at]
            column = column if len(rows) == len(sample.data) else column.take(rows)
            hashes = _hashed(comparable(column), np.uint64(at + 1))
            spread = np.sort(hashes[:: max(1, len(hashes) // (4 * most))])
            cut = spread[int(0.8 * len(spread) * most / len(rows))]
            # In a coarse column many rows are at the cut: keep them only if few are under it.
            under = hashes < cut
            rows = rows[under if np.count_nonzero(under) >= most / 4 else hashes <= cut]
    return rows[:most]


def _copies(hashes: Hashes) -> int:
    return int(np.count_nonzero(np.diff(np.sort(hashes)) == 0))


def _copies_by_chance(cells: Hashes) -> int:
    """The copies left once rows swap their most varied columns at random: few, if they are real."""
    rng = np.random.default_rng(0)
    swap, swapped = rng.permutation(cells.shape[1]), np.zeros_like(cells[0])
    for line in sorted(cells, key=_copies)[: len(cells) // 2]:
        swapped += line
        if (swapped == swapped[swap]).mean() <= MOST_UNMOVED:
            break
    return _copies(cells.sum(axis=0) - swapped + swapped[swap])


@dataclass(frozen=True, eq=False)
class Copies:
    """More equal rows than chance gives, in a sample of the table."""

    rows: Ints
    hashes: Hashes
    """Equal for the rows that are copies of each other."""
    compared: list[int]
    """The features in which they are equal, besides the target."""
    are_certain: bool
    """Whether the rows are too varied for more than a few of these to be alike by chance."""


def _salts(count: int) -> Hashes:
    return np.random.default_rng(0).integers(2**63, size=(count, 1), dtype=np.uint64)


def _mixed(values: Floats, salt: Hashes) -> Hashes:
    """Hashed twice, which mixes the bits enough for a sum over columns to be a row's hash."""
    return _hashed(_hashed(values, salt).view(np.float64), salt)


def _cells(features: Floats, y: NDArray[Any]) -> Hashes:
    """A hash of each value, with a row for each feature and a last one for the target."""
    values = np.vstack([features, y + 0.0])
    return _mixed(values, _salts(len(values)))


def _copies_without_each(cells: Hashes) -> Ints:
    """For each column, the copies that there would be if it were not compared."""
    hashes = np.sort(cells.sum(axis=0) - cells, axis=1)
    counts: Ints = np.count_nonzero(hashes[:, 1:] == hashes[:, :-1], axis=1)
    return counts


def _are_close(values: Floats, hashes: Hashes) -> bool:
    """Whether rows with one hash differ far less in these values than others do."""
    order = np.argsort(hashes)
    gaps = np.abs(np.diff(np.nan_to_num(values[order], posinf=0)))
    tied = np.diff(hashes[order]) == 0
    return bool(np.median(gaps[tied]) < CLOSE * np.median(gaps[~tied]))


def _share_among_unusual_rows(cells: Hashes) -> float:
    """Of the copies, the share that repeat the half of the rows with the rarest values.

    Columns that depend on each other make rows alike more often than a swap shows. But such rows
    pile up on common values, while copying takes unusual rows as readily as any.
    """
    _, firsts, sizes = np.unique(cells.sum(axis=0), return_index=True, return_counts=True)
    commonness = np.zeros(len(firsts))
    for line in cells[:, firsts]:
        _, value, counts = np.unique(line, return_inverse=True, return_counts=True)
        commonness += np.log(counts)[value]
    unusual = np.argsort(commonness, kind="stable")[: len(firsts) // 2]
    return float((sizes[unusual] - 1).sum() / (sizes - 1).sum())


def _beyond_chance(rows: Ints, cells: Hashes, compared: list[int]) -> Copies | None:
    hashes = cells.sum(axis=0)
    copies = _copies(hashes)
    if copies < max(FEWEST_COPIES, LEAST_SHARE * len(rows)):
        return None
    by_chance = _copies_by_chance(cells)
    if copies < FEWEST_COPIES + 2 * by_chance:
        return None
    doubtful = by_chance + min(MISSED_BY_LUCK, len(rows) // 40)
    are_certain = (
        doubtful <= MOST_BY_CHANCE * copies and _share_among_unusual_rows(cells) >= LEAST_UNUSUAL
    )
    return Copies(rows, hashes, compared, are_certain)


def _times_repeated(data: Data, rows: Ints, sets: Hashes | Ints) -> Ints:
    """For each row, how often its whole class was repeated, or for a numeric target the table.

    Each set of equal rows then has a multiple of that many, however coarse the table is.
    """
    _, firsts, sizes = np.unique(sets, return_index=True, return_counts=True)
    classes = data.y[rows] if data.classes else np.zeros(len(rows), dtype=np.int64)
    times = np.zeros(classes.max() + 1, dtype=np.int64)
    np.gcd.at(times, classes[firsts], sizes)
    return np.where(np.bincount(classes[firsts]) >= FEWEST_REPEATED_SETS, times, 1)[classes]


def find_copies(sample: TableSample, features: list[int]) -> Copies | None:
    """Rows that are equal in the target and these features, or in all of them but one."""
    data = sample.data
    if not features:
        return None
    if sample.is_complete:
        rows, values = sample.rows, sample.values[features]
    else:
        rows = _rows_with_their_copies(sample, features)
        values = TableSample(data, [sample.columns[at] for at in features], rows).values
    cells = _cells(values, data.y[rows])
    if len(features) >= FEWEST_FOR_NEAR_COPIES:
        without, hashes = _copies_without_each(cells)[:-1], cells.sum(axis=0)
        odd = int(without.argmax())
        if without[odd] >= FEWEST_COPIES + 2 * _copies(hashes) and (
            _copies(cells[odd]) < without[odd] / 2  # Each copy got its own, as with a timestamp.
            or (not sample.is_label[features[odd]] and _are_close(values[odd], hashes - cells[odd]))
        ):
            rest = features[:odd] + features[odd + 1 :]
            near = _beyond_chance(rows, np.delete(cells, odd, axis=0), rest)
            if near is not None and near.are_certain:
                return near
    hashes = cells.sum(axis=0)
    if _copies(hashes) >= FEWEST_REPEATED_SETS and _times_repeated(data, rows, hashes).max() > 1:
        return Copies(rows, hashes, features, are_certain=True)
    return _beyond_chance(rows, cells, features)


def _in_order_of_appearance(keys: Hashes | Ints) -> Ints:
    codes: Ints = pa.array(keys).dictionary_encode().indices.to_numpy().astype(np.int64)
    return codes


def _cut_into_originals(data: Data, sets: Ints, compared: list[Column]) -> Ints:
    """In a coarse table that was repeated, a set holds several originals that are alike by chance.

    New rows will be as alike, so each original gets a set of its own, with its share of copies.
    """
    times = _times_repeated(data, np.arange(len(data)), sets)
    is_alike = np.bincount(sets)[sets] > times
    if times.max() == 1 or is_alike[times > 1].mean() <= MOST_ALIKE:
        return sets
    order = np.lexsort((sets,) if data.group is None else (data.group, sets))
    place = np.empty_like(order)
    place[order] = np.arange(len(sets)) - np.searchsorted(sets[order], sets[order])
    originals = order[(place % times == 0)[order]][: affordable(COMPARED_ROWS, len(compared))]
    cells = _cells(TableSample(data, compared, originals).values, data.y[originals])
    if (earlier := _beyond_chance(originals, cells, [])) and earlier.are_certain:
        return sets  # The table had true copies before it was repeated.
    return _in_order_of_appearance(sets * len(sets) + place // times)


def copy_sets(data: Data, differ_in: Collection[str]) -> Ints:
    """A code for each row, which its copies share. Codes ascend with each set's first row."""
    compared = [column for column in data.features if column.name not in differ_in]
    salts = _salts(len(compared) + 1)
    hashes = np.zeros(len(data), dtype=np.uint64)
    for salt, values in zip(salts, chain([data.y + 0.0], map(comparable, compared)), strict=True):
        hashes += _mixed(values, salt)
    return _cut_into_originals(data, _in_order_of_appearance(hashes), compared)


def duplicate_rows(sample: TableSample, features: list[int], folds: Folds) -> Finding | None:
    if (copies := find_copies(sample, features)) is None:
        return None
    if (groups := sample.data.group) is not None:
        within_groups = copies.hashes + groups[copies.rows].astype(np.uint64)
        if _times_repeated(sample.data, copies.rows, within_groups).max() > 1:
            return None  # The repeats stay together, and other rows are alike by chance.
    share = crossing_share(folds, copies.rows, np.unique(copies.hashes, return_inverse=True)[1])
    if share < LEAST_SHARE:
        return None
    differing = sample.names(set(features) - set(copies.compared))
    also = " and cv.copies_differ_in" if len(copies.compared) < len(sample.data.features) else ""
    but = f" but for {quoted(differing)}" if differing else ""
    return Finding(
        code="duplicate_rows",
        message=f"About {share:.0%} of the test rows have a copy, in features and target{but}, "
        "among their training rows, so a model that memorises scores too well. Remove the copies, "
        f"or use k-fold with cv.keep_copies_together{also}.",
        columns=sample.names(copies.compared),
    )
