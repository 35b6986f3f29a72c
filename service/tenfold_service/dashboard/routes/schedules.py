from typing import Annotated, Literal

from fastapi import Query, Response

from tenfold.schedules import records, runs
from tenfold.spec.schedule import ScheduleChange
from tenfold_service.dashboard.forms import Filters
from tenfold_service.dashboard.rendering import link, page_router, redirect
from tenfold_service.dashboard.viewers import TheViewer

router = page_router("/schedules")
SCHEDULES_PER_PAGE = 20


class ScheduleFilters(Filters):
    cursor: str | None = None


TheFilters = Annotated[ScheduleFilters, Query()]


@router.get("")
async def show_schedules(viewer: TheViewer, filters: TheFilters) -> Response:
    found = await viewer.project.lists(records.list_schedules, SCHEDULES_PER_PAGE, filters.cursor)
    return await viewer.render("schedules.html", filters=filters, schedules=found)


@router.post("/{schedule_id}/run")
async def run_schedule(viewer: TheViewer, schedule_id: str) -> Response:
    job_id = await viewer.project.writes(runs.run_now, schedule_id)
    return redirect(f"/jobs/{job_id}")


@router.post("/{schedule_id}/{action}")
async def pause_or_resume(
    viewer: TheViewer, schedule_id: str, action: Literal["pause", "resume"], filters: TheFilters
) -> Response:
    change = ScheduleChange(paused=action == "pause")
    await viewer.project.cancels(records.change_schedule, schedule_id, change)
    return redirect(link(router.prefix, cursor=filters.cursor))
