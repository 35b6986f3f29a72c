from hashlib import blake2b
from typing import Annotated

from anyio import move_on_after
from fastapi import APIRouter, Header, Query, Response
from pydantic import Field

from tenfold.automation.webhooks import outbox
from tenfold.db.deployment import Deployment
from tenfold.jobs import documents, ending, submission
from tenfold.jobs.documents import Document
from tenfold.spec.base import Spec
from tenfold.spec.job import Job, Page, Status
from tenfold.spec.limits import LIMITS
from tenfold.spec.request import JobRequest
from tenfold.spec.webhook import Delivery
from tenfold_service.api.access import TheProject
from tenfold_service.api.bodies import GuardedRoute
from tenfold_service.api.context import Project
from tenfold_service.api.pages import Items, bounded_page
from tenfold_service.api.problems import documented
from tenfold_service.api.queries import Labelled

router = APIRouter(prefix="/v1/jobs", tags=["jobs"], route_class=GuardedRoute)
JOBS_READ_AT_ONCE = 50


class JobFilter(Labelled):
    status: Status | None = None


class Poll(Spec):
    wait: float = Field(default=0, ge=0, le=LIMITS.wait_seconds)
    """Seconds to hold the answer back, unless the job ends sooner."""


def _job_response(job: Document, status: int = 200) -> Response:
    headers = {"ETag": f'"{blake2b(job.json, digest_size=12).hexdigest()}"'}
    if not job.finished:
        headers["Retry-After"] = "1"
    return Response(job.json, status, headers, "application/json")


async def _awaited(project: Project, job_id: str, seconds: float) -> Document:
    with project.service.long_polls.following(job_id) as ended:
        job = await project.reads(documents.get_job, job_id)
        if seconds and not job.finished:
            with move_on_after(seconds):
                await ended.wait()
            job = await project.reads(documents.get_job, job_id)
    return job


async def accepted(project: Project, job_id: str, wait: float = 0) -> Response:
    response = _job_response(await _awaited(project, job_id, wait), 202)
    response.headers["Location"] = f"{router.prefix}/{job_id}"
    return response


@router.post("", status_code=202, response_model=Job, responses=documented(400, 404, 408, 413, 415))
async def submit_job(
    project: TheProject,
    request: JobRequest,
    poll: Annotated[Poll, Query()],
    idempotency_key: Annotated[str | None, Header(min_length=1, max_length=255)] = None,
) -> Response:
    """An accepted job reaches a final status. A repeated `Idempotency-Key` returns its job."""
    job_id = await project.writes(submission.submit, request, idempotency_key)
    return await accepted(project, job_id, poll.wait)


@router.get("", response_model=Page[Job])
async def list_jobs(project: TheProject, query: Annotated[JobFilter, Query()]) -> Response:
    """Newest first."""

    def fetch(deployment: Deployment, name: str, limit: int, cursor: str | None) -> Items:
        filters = query.status, query.label, limit, cursor
        jobs, cursor = documents.list_jobs(deployment, name, *filters)
        return [job.json for job in jobs], cursor

    return await project.lists(bounded_page, fetch, query.limit, query.cursor, JOBS_READ_AT_ONCE)


@router.get(
    "/{job_id}",
    response_model=Job,
    responses={304: {"description": "The job still has this ETag"}, **documented(404)},
)
async def get_job(
    project: TheProject,
    job_id: str,
    poll: Annotated[Poll, Query()],
    if_none_match: Annotated[str, Header()] = "",
) -> Response:
    response = _job_response(await _awaited(project, job_id, poll.wait))
    if response.headers["ETag"] in if_none_match:
        kept = {k: v for k, v in response.headers.items() if k in ("etag", "retry-after")}
        return Response(status_code=304, headers=kept)
    return response


@router.post("/{job_id}/cancel", response_model=Job, responses=documented(404, 409))
async def cancel_job(project: TheProject, job_id: str) -> Response:
    """Stops running fits too. The folds that finished can still be fetched."""
    await project.cancels(ending.cancel_job, job_id)
    return _job_response(await project.reads(documents.get_job, job_id))


@router.delete("/{job_id}", status_code=204, responses=documented(404))
async def delete_job(project: TheProject, job_id: str) -> None:
    """Stops the job if it is running, and frees its rows and files."""
    await project.deletes(ending.delete_job, job_id)


@router.get("/{job_id}/webhook", responses=documented(404))
async def get_webhook_delivery(project: TheProject, job_id: str) -> Delivery:
    """How the call to the job's webhook has gone so far."""
    return await project.reads(outbox.get_delivery, job_id)
