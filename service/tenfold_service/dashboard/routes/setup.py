from contextlib import suppress

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse

from tenfold.jobs import datasets
from tenfold.spec.job import Job
from tenfold.spec.problem import TenfoldError, not_found
from tenfold_service.api.access import is_loopback
from tenfold_service.dashboard.copies import Copy, copies_of
from tenfold_service.dashboard.rendering import link, page_router
from tenfold_service.dashboard.routes.job import TheJob
from tenfold_service.dashboard.viewers import TheViewer, Viewer

router = page_router("/jobs/{job_id}")


def address_of(request: Request) -> str:
    """The service as its browser knows it. A proxy may hide HTTPS, and a copy sends a key."""
    host, headers = request.url.netloc, request.headers
    # A browser sends `Sec-Fetch-Site` only over HTTPS, or to its own machine.
    is_secure = "sec-fetch-site" in headers and not is_loopback(request.url.hostname or "")
    is_secure |= headers.get("referer", "").startswith(f"https://{host}/")
    return f"{'https' if is_secure else request.url.scheme}://{host}{link('/')}".rstrip("/")


async def _copies(viewer: Viewer, job: Job, request: Request) -> dict[str, Copy]:
    needs_key = viewer.signed_in or "authorization" in request.headers
    return await viewer.project.service.reads(
        copies_of, job.request, address_of(request), needs_key
    )


@router.get("/setup")
async def show_setup(viewer: TheViewer, job: TheJob, request: Request) -> Response:
    has_data = job.request.dataset.id is None
    if job.request.dataset.id:
        with suppress(TenfoldError):
            has_data = bool(
                await viewer.project.reads(datasets.get_dataset, job.request.dataset.id)
            )
    copies = await _copies(viewer, job, request)
    return await viewer.render("job/setup.html", job=job, copies=copies, has_data=has_data)


@router.get("/request.{ending}")
async def download_copy(viewer: TheViewer, job: TheJob, ending: str, request: Request) -> Response:
    if (copy := (await _copies(viewer, job, request)).get(ending)) is None:
        raise not_found("file", f"request.{ending}")
    headers = {"Content-Disposition": f'attachment; filename="request.{ending}"'}
    return PlainTextResponse(copy.text, headers=headers)
