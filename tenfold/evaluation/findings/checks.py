"""Runs the checks on one shared sample."""

from collections.abc import Iterator, Sequence

import numpy as np

from tenfold.evaluation.data import Column, Data
from tenfold.evaluation.findings.duplicates import duplicate_rows
from tenfold.evaluation.findings.entities import possible_groups
from tenfold.evaluation.findings.identifiers import id_column, identifiers
from tenfold.evaluation.findings.leaks import leaks, target_leak
from tenfold.evaluation.findings.neighbours import Neighbours
from tenfold.evaluation.findings.rare_classes import rare_class
from tenfold.evaluation.findings.sample import Sample, screening_rows
from tenfold.evaluation.findings.time_order import possible_time_order
from tenfold.evaluation.folds import Folds
from tenfold.spec.cv import CV, splits_by_time
from tenfold.spec.scores import Finding


def _about_columns(sample: Sample, cv: CV, folds: Folds) -> Iterator[Finding | None]:
    data, neighbours = sample.data, Neighbours.of(sample)
    ids = identifiers(sample)
    is_id = set(ids)
    leaking = [at for at in leaks(sample, neighbours) if at not in is_id]
    for finding, positions in ((target_leak, leaking), (id_column, ids)):
        if positions:
            yield finding([sample.columns[at].name for at in positions])
    yield duplicate_rows(sample, [at for at in range(len(data.features)) if at not in is_id], folds)
    if data.group is None and not splits_by_time(cv, data.time is not None):
        yield possible_groups(sample, neighbours, ids + leaking, folds)


def data_findings(
    data: Data,
    cv: CV,
    folds: Folds,
    others: Sequence[Column] = (),
    *,
    target: str | None = None,
    time: str | None = None,
) -> list[Finding]:
    """`others` are the columns that are neither features nor given a role, on the rows of `data`.

    `target` and `time` name the columns with those roles, for the findings that concern them.
    """
    columns = [*data.features, *others]
    sample = Sample(data, columns, screening_rows(data, len(columns)))
    # Constant, empty and infinite columns make NaN here, and NaN passes no threshold.
    with np.errstate(all="ignore"):
        found = [*_about_columns(sample, cv, folds), possible_time_order(sample, cv, folds, time)]
    if data.task == "classification":
        found.append(rare_class(data, cv, folds, target))
    return [finding for finding in found if finding is not None]
