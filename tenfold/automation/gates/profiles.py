"""What the database knows of a job's table."""

from dataclasses import dataclass

from sqlalchemy import Connection, ScalarSelect, select

from tenfold.db.tables import datasets, jobs, snapshots


@dataclass(frozen=True)
class TableProfile:
    job_id: str
    snapshot: str
    rows: int
    """Those that have a target."""
    filled: dict[str, float]
    """For each column that the job may predict from, the share of its cells with a value."""


def table_profile(connection: Connection, job: int | ScalarSelect[int]) -> TableProfile | None:
    query = select(*jobs.c["id", "request"], datasets.c.snapshot, *snapshots.c["rows", "columns"])
    query = query.select_from(jobs.join(datasets).join(snapshots)).where(jobs.c.seq == job)
    if (found := connection.execute(query).first()) is None:
        return None
    dataset = found.request.dataset
    values = {column["name"]: found.rows - column["missing"] for column in found.columns}
    left_out = {dataset.target, *(dataset.exclude or ())}
    features = dataset.features or [name for name in values if name not in left_out]
    filled = {name: values[name] / found.rows for name in features}
    return TableProfile(found.id, found.snapshot, values[dataset.target], filled)
