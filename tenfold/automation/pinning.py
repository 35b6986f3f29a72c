"""Keeping a schedule's positive label and kind of split fixed.

The defaults follow the data, so new data could change them: f1 would then score the other class.
"""

from typing import Any

from sqlalchemy import Connection, select, update

from tenfold.automation.series import folded, split_kind
from tenfold.db.database import Record
from tenfold.db.tables import schedule_runs, schedules
from tenfold.spec.job import Outcome
from tenfold.spec.request import JobRequest


def pin_choices(connection: Connection, job: Record, outcome: Outcome) -> None:
    """For an ended run of a schedule, where it is the first to have made the choice."""
    its_schedule = select(schedule_runs.c.schedule).filter_by(job=job.seq).scalar_subquery()
    this = schedules.c.seq == its_schedule
    schedule = connection.execute(select(schedules).where(this).with_for_update()).first()
    if schedule is None:
        return
    request = job.request
    label, split = request.dataset.positive_label, split_kind(request)
    pins: dict[str, Any] = {}
    if (
        label is not None
        and not schedule.pinned_label
        and label_survives(job.request, schedule.request)
    ):
        pins["pinned_label"] = [label]
    # A leak scores as well on any split, so it hides the need for one by group or time.
    is_sound = job.status == "succeeded" and not (split.by == "rows" and outcome.leaked)
    if is_sound and not schedule.pinned_split and split_survives(job.request, schedule.request):
        pins["pinned_split"] = split.model_dump()
    if pins:
        connection.execute(update(schedules).where(this), pins)


def _same_target(old: JobRequest, new: JobRequest) -> bool:
    return folded(old.dataset.target) == folded(new.dataset.target)


def label_survives(old: JobRequest, new: JobRequest) -> bool:
    """Whether a label found under the old request still applies to the new one."""
    names_its_own = new.dataset.positive_label is not None
    return _same_target(old, new) and not names_its_own and new.task != "regression"


def split_survives(old: JobRequest, new: JobRequest) -> bool:
    """Whether a split chosen under the old request still applies to the new one."""
    names_its_own = new.cv.method != "auto" or new.dataset.group or new.dataset.time
    return _same_target(old, new) and not names_its_own
