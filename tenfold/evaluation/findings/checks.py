"""Runs the checks on one shared sample."""

from collections.abc import Iterator, Sequence

import numpy as np

from tenfold.evaluation.core.candidates import columns_seen
from tenfold.evaluation.core.data import Column, Data
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.findings.duplicates import duplicate_rows
from tenfold.evaluation.findings.entities import possible_groups
from tenfold.evaluation.findings.identifiers import id_column, identifiers
from tenfold.evaluation.findings.leaks import leaks, target_leak
from tenfold.evaluation.findings.missing_codes import missing_code
from tenfold.evaluation.findings.possible_codes import possible_codes
from tenfold.evaluation.findings.rare_classes import rare_class
from tenfold.evaluation.findings.sorted_rows import sorted_rows
from tenfold.evaluation.findings.table_sample import TableSample
from tenfold.evaluation.findings.time_order import possible_time_order
from tenfold.spec.cv import CV, keeps_copies_together, splits_by_time
from tenfold.spec.models import ModelSpec
from tenfold.spec.scores import Finding

_ANY_MODEL = ModelSpec(estimator="Ridge")


def _about_columns(
    sample: TableSample, cv: CV, folds: Folds, models: Sequence[ModelSpec], group: str | None
) -> Iterator[Finding | None]:
    data, ids = sample.data, identifiers(sample)
    seen = set().union(*(columns_seen(each, data) for each in models or [_ANY_MODEL]))
    unused = [at for at, column in enumerate(data.features) if column.name not in seen]
    leaking = leaks(sample, unused)
    yield target_leak(sample, leaking)
    if ids:
        yield id_column(sample.names(ids), data, models)
    yield possible_codes(sample, ids + unused + leaking.positions)
    yield duplicate_rows(sample, sample.features_except(ids), folds)
    # Copies that are kept together are groups too, but say nothing of entities.
    ungrouped = group is None and (data.group is None or keeps_copies_together(cv))
    if ungrouped and not splits_by_time(cv, data.time is not None):
        yield possible_groups(sample, ids + leaking.alone, folds)


def data_findings(
    data: Data,
    cv: CV,
    folds: Folds,
    others: Sequence[Column] = (),
    *,
    target: str | None = None,
    time: str | None = None,
    group: str | None = None,
    models: Sequence[ModelSpec] = (),
) -> list[Finding]:
    """`others` are the columns that are neither features nor given a role, on the rows of `data`.

    `target`, `time` and `group` name the columns with those roles.
    """
    sample = TableSample.of(data, [*data.features, *others])
    # Constant, empty and infinite columns make NaN here, and NaN passes no threshold.
    with np.errstate(all="ignore"):
        found = [
            *_about_columns(sample, cv, folds, models, group),
            possible_time_order(sample, cv, folds, time),
            sorted_rows(sample, cv, folds, target),
            missing_code(sample, target),
        ]
    if data.task == "classification":
        found.append(rare_class(data, cv, folds, target))
    return [finding for finding in found if finding is not None]
