from typing import Annotated, Literal

from fastapi import Query, Response

from tenfold.schedules import records, runs
from tenfold.spec.problem import TenfoldError
from tenfold.spec.schedule import ScheduleChange
from tenfold_service.dashboard.forms import Filters
from tenfold_service.dashboard.rendering import link, page_router, redirect
from tenfold_service.dashboard.viewers import TheViewer

router = page_router("/schedules")
SCHEDULES_PER_PAGE, RUNS_PER_PAGE = 20, 25


class ScheduleFilters(Filters):
    cursor: str | None = None
    busy: str | None = None
    """The job for which Run now was refused."""
    no_data: str | None = None
    """The schedule for which it was refused, as its dataset is gone."""


class Origin(Filters):
    """The page that a button was pressed on: the list, or the schedule's own."""

    cursor: str | None = None
    own_page: bool = False

    def back_to(self, schedule_id: str, **refusal: str | None) -> Response:
        path = f"{router.prefix}/{schedule_id}" if self.own_page else router.prefix
        return redirect(f"{link(path, cursor=self.cursor, **refusal)}#schedule-{schedule_id}")


TheFilters = Annotated[ScheduleFilters, Query()]
TheOrigin = Annotated[Origin, Query()]


@router.get("")
async def show_schedules(viewer: TheViewer, filters: TheFilters) -> Response:
    found = await viewer.project.lists(records.list_schedules, SCHEDULES_PER_PAGE, filters.cursor)
    return await viewer.render("schedules.html", filters=filters, schedules=found)


@router.get("/{schedule_id}")
async def show_schedule(viewer: TheViewer, schedule_id: str, filters: TheFilters) -> Response:
    schedule = await viewer.project.reads(records.get_schedule, schedule_id)
    past = await viewer.project.lists(records.list_runs, schedule_id, RUNS_PER_PAGE, filters.cursor)
    return await viewer.render("schedule.html", filters=filters, schedule=schedule, runs=past)


@router.post("/{schedule_id}/run")
async def run_schedule(viewer: TheViewer, schedule_id: str, origin: TheOrigin) -> Response:
    try:
        job_id = await viewer.project.writes(runs.run_now, schedule_id)
    except TenfoldError as error:
        if error.problem.code == "dataset_not_found":
            return origin.back_to(schedule_id, no_data=schedule_id)
        if error.problem.code != "schedule_busy":
            raise
        last = (await viewer.project.reads(records.get_schedule, schedule_id)).last_run
        return origin.back_to(schedule_id, busy=last.job_id if last else None)
    return redirect(f"/jobs/{job_id}")


@router.post("/{schedule_id}/{action}")
async def pause_or_resume(
    viewer: TheViewer, schedule_id: str, action: Literal["pause", "resume"], origin: TheOrigin
) -> Response:
    change = ScheduleChange(paused=action == "pause")
    await viewer.project.cancels(records.change_schedule, schedule_id, change)
    return origin.back_to(schedule_id)
