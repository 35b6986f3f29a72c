"""Keeping a schedule's positive label fixed.

The default is the rarer class, which new data can change: f1 would then score the other one.
"""

from typing import Any

from sqlalchemy import Connection, select, update

from tenfold.jobs.database import Record
from tenfold.jobs.tables import schedule_runs, schedules


def _target(request: dict[str, Any]) -> str:
    """A job spells its target as the table does, whatever the schedule typed."""
    return str(request["dataset"]["target"]).strip().casefold()


def pin_positive_label(connection: Connection, job: Record) -> None:
    """For an ended job that found two classes, if it is the first such run of a schedule."""
    label = job.request["dataset"].get("positive_label")
    if label is None:
        return
    its_schedule = select(schedule_runs.c.schedule).filter_by(job=job.seq).scalar_subquery()
    unpinned = (schedules.c.seq == its_schedule) & schedules.c.pinned_label.is_(None)
    request = connection.scalar(select(schedules.c.request).where(unpinned).with_for_update())
    if request is not None and pin_survives(job.request, request):
        connection.execute(update(schedules).where(unpinned).values(pinned_label=[label]))


def pin_survives(old: dict[str, Any], new: dict[str, Any]) -> bool:
    """Whether a label found under the old request still applies to the new one."""
    names_its_own = "positive_label" in new["dataset"]
    return _target(old) == _target(new) and not names_its_own and new.get("task") != "regression"
