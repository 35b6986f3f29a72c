"""The checks of the data that every gate makes, unless it allows the fault."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain

import numpy as np
import pyarrow as pa

from tenfold.automation.gates.profiles import TableProfile
from tenfold.datasets.snapshots import open_snapshot, snapshot_exists
from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.core.data import Column
from tenfold.evaluation.findings.table_sample import comparable, random_rows
from tenfold.execution.opened import OpenedJob
from tenfold.spec.gate import BuiltInCheck, GateCheck
from tenfold.spec.job import Outcome

EMPTIED_SHARE = 0.1
"""A feature has emptied when it is filled less than this times as often as it was."""
FEWEST_EXPECTED_VALUES = 20
"""A sparse feature with fewer values to expect can come up empty by chance."""
MOST_NAMED = 10
SAMPLED_ROWS = 5_000


def failed_checks(
    job: OpenedJob, outcome: Outcome, table: TableProfile, earlier: Sequence[TableProfile]
) -> list[GateCheck]:
    allowed = {code for rule in job.request.gate or () for code in rule.allow or ()}
    faults: dict[BuiltInCheck, Iterator[str]] = {
        "target_leak": _leaks(outcome),
        "rows_fell": _fallen_rows(table, earlier),
        "feature_emptied": chain(
            _emptied_features(table, earlier), _constant_columns(job, table, earlier)
        ),
    }
    return [
        GateCheck(
            metric=None,
            model=None,
            value=None,
            passed=False,
            code=code,
            reason=f'{code}: {fault} If that is meant, add the rule {{"allow": ["{code}"]}}.',
        )
        for code, found in faults.items()
        if code not in allowed and (fault := next(found, None))
    ]


def _leaks(outcome: Outcome) -> Iterator[str]:
    """Where the search for leaks could not run, there may be one."""
    return (
        each.message for each in outcome.findings if each.code in ("target_leak", "checks_failed")
    )


def _fallen_rows(table: TableProfile, earlier: Sequence[TableProfile]) -> Iterator[str]:
    for before in earlier:
        if 2 * table.rows < before.rows:
            yield (
                f"{table.rows:,} rows have a target, under half of the {before.rows:,} in job "
                f"{before.job_id}."
            )


def _emptied_features(table: TableProfile, earlier: Sequence[TableProfile]) -> Iterator[str]:
    for before in earlier:
        rows = min(table.rows, before.rows)
        emptied = [
            f"{name!r} is filled in {now:.0%} of the rows, down from {was:.0%}"
            for name, now in table.filled.items()
            if _has_emptied(now, was := before.filled.get(name, 0.0), rows)
        ]
        if emptied:
            yield f"Since job {before.job_id}, {'; '.join(emptied[:MOST_NAMED])}."


def _constant_columns(
    job: OpenedJob, table: TableProfile, earlier: Sequence[TableProfile]
) -> Iterator[str]:
    """A broken join may fill a column with zeros. In a target, they make a perfect score."""
    target = job.request.dataset.target
    if np.ptp(job.all_data.y) == 0:
        yield f"The target {target!r} has one value in every row."
    shares = {name: _varied_share(_values(job.table, name)) for name in (target, *table.filled)}
    suspects = {name: now for name, now in shares.items() if now < EMPTIED_SHARE}
    for before in earlier if suspects else ():
        rows = min(table.rows, before.rows, SAMPLED_ROWS)
        if not snapshot_exists(before.snapshot, job.store):
            continue  # Deleted meanwhile, and so the gate will be judged again.
        old, constant = open_snapshot(before.snapshot, job.store), []
        for name, now in suspects.items():
            if name in old.column_names and (name == target or name in before.filled):
                values = _values(old, name)
                # A column that comes in a few long runs, such as a month, may have one in a batch.
                was = min(_varied_share(values), float(np.mean(values[1:] != values[:-1])))
                if _has_emptied(now, was, rows):
                    constant.append(name)
        if constant:
            yield (
                f"Since job {before.job_id}, one value has filled all or nearly all of "
                f"{', '.join(map(repr, constant[:MOST_NAMED]))}."
            )


def _has_emptied(now: float, was: float, rows: int) -> bool:
    return now < EMPTIED_SHARE * was and was * rows >= min(FEWEST_EXPECTED_VALUES, rows / 2)


def _values(table: pa.Table, name: str) -> Floats:
    """Those of a seeded sample, in the table's order."""
    return comparable(Column.of(table, name).take(_sampled_rows(table.num_rows)))


@lru_cache(maxsize=4)
def _sampled_rows(rows: int) -> Ints:
    return np.sort(random_rows(rows, SAMPLED_ROWS))


def _varied_share(values: Floats) -> float:
    """The share that differs from the commonest value. Missing is one, so a wipe counts too."""
    return float(1 - np.unique(values, return_counts=True)[1].max() / len(values))
