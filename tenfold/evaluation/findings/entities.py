"""Several rows of one subject, store or the like, with no `dataset.group`."""

import numpy as np

from tenfold.evaluation.findings.crossing import crossing_share
from tenfold.evaluation.findings.naming import names_entity, quoted
from tenfold.evaluation.findings.neighbours import Neighbours
from tenfold.evaluation.findings.sample import Sample
from tenfold.evaluation.findings.time_order import is_dated
from tenfold.evaluation.folds import Folds
from tenfold.spec.scores import Finding

FEWEST_NAMED = 5
FEWEST_UNNAMED = 10
FEWEST_SHARERS = 0.5
LARGEST_SHARE = 0.15
LEAST_CROSSING = 0.1
MOST_UNEXPLAINED = 0.75
STANDARD_ERRORS = 3.5
MOST_EXAMINED = 4


def _in_equal_blocks(sample: Sample, at: int) -> bool:
    """Whether the table goes through the values in turn, giving each as many rows, as panels do."""
    if not sample.is_complete:
        return False
    values = sample.in_table_order(at)
    sizes = np.diff(np.flatnonzero(np.r_[True, values[1:] != values[:-1], True]))
    return bool(len(sizes) == sample.levels[at] and (sizes == np.median(sizes)).mean() >= 0.8)


def _target_clusters(sample: Sample, neighbours: Neighbours, at: int) -> bool:
    """Whether rows with the same value have closer targets than the value's meaning explains."""
    within, between = neighbours.within, neighbours.between
    noise = 1.5 if sample.data.task == "regression" else 1 / np.float64(neighbours.differ) - 0.5
    ratio, variance = within.mean[at], noise / within.pairs[at]
    if not (sample.is_label[at] or _in_equal_blocks(sample, at)):
        # A quantity makes adjacent values alike too. An entity's number does not.
        ratio /= between.mean[at]
        variance += noise / between.pairs[at]
        variance /= min(between.mean[at], 1) if sample.data.classes else 1
    return bool(
        ratio <= MOST_UNEXPLAINED and -np.log(ratio + 0.01) >= STANDARD_ERRORS * variance**0.5
    )


def _is_split_entity(one: Sample, folds: Folds) -> bool:
    present = np.isfinite(one.values[0])
    _, kinds, sizes = np.unique(one.values[0][present], return_inverse=True, return_counts=True)
    if one.sharers(0) < FEWEST_SHARERS or sizes.max() > present.sum() / 2:
        return False
    # Entities are many and small; the values of an ordinary category are few and large.
    many = len(sizes) ** 2 * 100 >= len(one.data) and sizes.max() <= LARGEST_SHARE * present.sum()
    named = names_entity(one.columns[0].name)
    if not (named or (many and _target_clusters(one, Neighbours.of(one), 0))):
        return False
    repeated = sizes[kinds] > 1
    return crossing_share(folds, one.rows[present][repeated], kinds[repeated]) >= LEAST_CROSSING


def _suspects(sample: Sample, neighbours: Neighbours, skipped: list[int]) -> list[int]:
    """The columns worth a closer look: those named like entities, and then the likeliest."""
    discrete = (sample.is_label | sample.is_whole) & (sample.levels >= FEWEST_NAMED)
    discrete[skipped] = False
    named, clustered, sparse = [], [], []
    for at in np.flatnonzero(discrete).tolist():
        if names_entity(sample.columns[at].name):
            named.append(at)
        elif sample.levels[at] < FEWEST_UNNAMED or is_dated(sample, at):
            continue
        elif _target_clusters(sample, neighbours, at):
            clustered.append(at)
        elif not sample.is_complete and sample.levels[at] > len(sample.rows) / 2:
            sparse.append(at)  # Too few pairs in this sample to tell.
    clustered.sort(key=lambda at: neighbours.within.mean[at])
    sparse.sort(key=lambda at: not sample.is_label[at])
    return named + clustered + sparse


def possible_groups(
    sample: Sample, neighbours: Neighbours, skipped: list[int], folds: Folds
) -> Finding | None:
    suspects = _suspects(sample, neighbours, skipped)[:MOST_EXAMINED]
    names = [
        sample.columns[at].name for at in suspects if _is_split_entity(sample.closer(at), folds)
    ]
    if not names:
        return None
    return Finding(
        code="possible_groups",
        message=f"Rows that share a value of {quoted(names)} look like one entity's, and fall on "
        "both sides of a split, so the scores are for entities already seen. To score new ones, "
        f"set dataset.group to {names[0]!r}.",
        columns=names,
    )
