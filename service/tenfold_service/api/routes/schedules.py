from typing import Annotated

from fastapi import APIRouter, Query, Response

from tenfold.schedules import records, runs
from tenfold.spec.job import Job, Page
from tenfold.spec.schedule import Schedule, ScheduleChange, ScheduleRequest, ScheduleRun
from tenfold_service.api.access import TheProject
from tenfold_service.api.bodies import GuardedRoute
from tenfold_service.api.pages import as_json, bounded_page
from tenfold_service.api.problems import documented
from tenfold_service.api.queries import Paging
from tenfold_service.api.routes.jobs import Poll, accepted

router = APIRouter(prefix="/v1/schedules", tags=["schedules"], route_class=GuardedRoute)
SCHEDULES_READ_AT_ONCE = 20
WITH_BODY = documented(400, 404, 408, 413, 415)


@router.post("", status_code=201, responses=WITH_BODY)
async def create_schedule(
    project: TheProject, request: ScheduleRequest, response: Response
) -> Schedule:
    """The job is checked now, as a submission is. It first runs at the next tick."""
    schedule = await project.writes(records.create_schedule, request)
    response.headers["Location"] = f"{router.prefix}/{schedule.id}"
    return schedule


@router.get("", response_model=Page[Schedule])
async def list_schedules(project: TheProject, query: Annotated[Paging, Query()]) -> Response:
    """Newest first."""
    fetch = as_json(records.list_schedules)
    return await project.lists(
        bounded_page, fetch, query.limit, query.cursor, SCHEDULES_READ_AT_ONCE
    )


@router.get("/{schedule_id}", responses=documented(404))
async def get_schedule(project: TheProject, schedule_id: str) -> Schedule:
    return await project.reads(records.get_schedule, schedule_id)


@router.patch("/{schedule_id}", responses=WITH_BODY)
async def change_schedule(
    project: TheProject, schedule_id: str, change: ScheduleChange
) -> Schedule:
    return await project.writes(records.change_schedule, schedule_id, change)


@router.put("/{schedule_id}", responses=WITH_BODY)
async def replace_schedule(
    project: TheProject, schedule_id: str, request: ScheduleRequest
) -> Schedule:
    """Keeps its id and its runs."""
    return await project.writes(records.change_schedule, schedule_id, request)


@router.delete("/{schedule_id}", status_code=204, responses=documented(404))
async def delete_schedule(project: TheProject, schedule_id: str) -> None:
    """Its jobs stay, and one that is running goes on."""
    await project.deletes(records.delete_schedule, schedule_id)


@router.post("/{schedule_id}/pause", responses=documented(404))
async def pause_schedule(project: TheProject, schedule_id: str) -> Schedule:
    return await project.cancels(records.change_schedule, schedule_id, ScheduleChange(paused=True))


@router.post("/{schedule_id}/resume", responses=documented(404))
async def resume_schedule(project: TheProject, schedule_id: str) -> Schedule:
    """The ticks that passed during the pause are not made up."""
    return await change_schedule(project, schedule_id, ScheduleChange(paused=False))


@router.post(
    "/{schedule_id}/run", status_code=202, response_model=Job, responses=documented(404, 409)
)
async def run_schedule(
    project: TheProject, schedule_id: str, poll: Annotated[Poll, Query()]
) -> Response:
    """Start a run now, paused or not, unless the one before is unfinished."""
    job_id = await project.writes(runs.run_now, schedule_id)
    return await accepted(project, job_id, poll.wait)


@router.get("/{schedule_id}/runs", responses=documented(404))
async def list_schedule_runs(
    project: TheProject, schedule_id: str, query: Annotated[Paging, Query()]
) -> Page[ScheduleRun]:
    """Newest first, with those that could not be submitted."""
    return await project.lists(records.list_runs, schedule_id, query.limit, query.cursor)
