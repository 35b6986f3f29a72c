"""The checks of the data that every gate makes, unless it allows the fault."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, ScalarSelect, select

from tenfold.jobs.tables import datasets, jobs, snapshots
from tenfold.spec.gate import BuiltInCheck, GateCheck
from tenfold.spec.job import Outcome
from tenfold.spec.request import JobRequest

EMPTIED_SHARE = 0.1
"""A feature has emptied when it is filled less than this times as often as it was."""
FEWEST_EXPECTED_VALUES = 20
"""A sparse feature with fewer values to expect can come up empty by chance."""
MOST_NAMED = 10


@dataclass(frozen=True)
class TableProfile:
    job_id: str
    rows: int
    """Those that have a target."""
    filled: dict[str, float]
    """For each column that the job may predict from, the share of its cells with a value."""


def table_profile(connection: Connection, job: int | ScalarSelect[int]) -> TableProfile | None:
    query = select(*jobs.c["id", "request"], *snapshots.c["rows", "columns"])
    query = query.select_from(jobs.join(datasets).join(snapshots)).where(jobs.c.seq == job)
    if (found := connection.execute(query).first()) is None:
        return None
    dataset = JobRequest.model_validate(found.request).dataset
    values = {column["name"]: found.rows - column["missing"] for column in found.columns}
    left_out = {dataset.target, *(dataset.exclude or ())}
    features = dataset.features or [name for name in values if name not in left_out]
    filled = {name: values[name] / found.rows for name in features}
    return TableProfile(found.id, values[dataset.target], filled)


def failed_checks(
    request: JobRequest, outcome: Outcome, table: TableProfile, earlier: Sequence[TableProfile]
) -> list[GateCheck]:
    allowed = {code for rule in request.gate or () for code in rule.allow or ()}
    faults: dict[BuiltInCheck, Iterator[str]] = {
        "target_leak": _leaks(outcome),
        "rows_fell": _fallen_rows(table, earlier),
        "feature_emptied": _emptied_features(table, earlier),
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
            if now < EMPTIED_SHARE * (was := before.filled.get(name, 0.0))
            and was * rows >= min(FEWEST_EXPECTED_VALUES, rows / 2)
        ]
        if emptied:
            yield f"Since job {before.job_id}, {'; '.join(emptied[:MOST_NAMED])}."
