from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from tenfold.jobs.datasets import list_datasets
from tenfold.spec.dataset import Dataset
from tenfold_service.api.bodies import GuardedRoute
from tenfold_service.api.context import TheService
from tenfold_service.api.routes.datasets import UploadOptions, upload_dataset
from tenfold_service.dashboard.rendering import page, page_router
from tenfold_service.dashboard.viewers import TheEditor

router = page_router()
receiver = APIRouter(route_class=GuardedRoute)
"""For the page's script, which takes its errors as JSON."""
RECENT_DATASETS = 8


@router.get("/new")
async def show_upload(service: TheService, viewer: TheEditor) -> Response:
    recent = await service.lists(
        list_datasets, service.deployment, viewer.project, RECENT_DATASETS, None
    )
    limit = service.deployment.settings.max_dataset_bytes
    return await service.reads(
        lambda: page("upload.html", viewer=viewer, recent=recent.items, limit=limit)
    )


@receiver.post("/uploads", status_code=201)
async def receive_upload(
    service: TheService,
    viewer: TheEditor,
    options: Annotated[UploadOptions, Query()],
    request: Request,
    response: Response,
) -> Dataset:
    return await upload_dataset(service, viewer.project, options, request, response)
