from hashlib import sha256
from typing import Annotated
from uuid import uuid4

from fastapi import APIRouter, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.datastructures import QueryParams

from tenfold.db.deployment import Deployment
from tenfold.jobs import datasets, submission
from tenfold.spec.dataset import Dataset
from tenfold.spec.problem import Problem, TenfoldError
from tenfold_service.api.bodies import GuardedRoute
from tenfold_service.api.problems import problem_of
from tenfold_service.api.routes.datasets import UploadOptions, upload_dataset
from tenfold_service.dashboard.forms import TheForm
from tenfold_service.dashboard.job_form import ESTIMATORS, METHODS, request_of
from tenfold_service.dashboard.rendering import page, page_router, redirect
from tenfold_service.dashboard.viewers import TheEditor, Viewer

router = page_router("/new")
receiver = APIRouter(route_class=GuardedRoute)
"""For the upload page's script, which takes its errors as JSON."""
RECENT_DATASETS = 8


def _form_page(
    deployment: Deployment,
    project: str,
    viewer: Viewer,
    dataset_id: str,
    form: QueryParams,
    problem: Problem | None = None,
) -> Response:
    pointers = [error.pointer for error in problem.errors] if problem else []
    at_fault = {part for pointer in pointers for part in pointer.split("/")}
    return page(
        "new_job.html",
        problem.status if problem else 200,
        viewer=viewer,
        dataset=datasets.get_dataset(deployment, project, dataset_id),
        methods=METHODS,
        estimators=ESTIMATORS,
        form=form,
        token=uuid4().hex,
        problem=problem,
        at_fault={"task"} if problem and problem.code == "ambiguous_task" else at_fault,
    )


@router.get("/{dataset_id}")
async def show_form(viewer: TheEditor, dataset_id: str) -> Response:
    return await viewer.project.lists(_form_page, viewer, dataset_id, QueryParams())


@router.post("/{dataset_id}")
async def run_job(viewer: TheEditor, dataset_id: str, form: TheForm) -> Response:
    # The form holds a random token, so a double click makes one job and a new visit another.
    key = sha256(f"{dataset_id}?{form}".encode()).hexdigest()
    try:
        job_id = await viewer.project.writes(submission.submit, request_of(dataset_id, form), key)
    except (TenfoldError, RequestValidationError) as error:
        problem = problem_of(error)
        return await viewer.project.reads(_form_page, viewer, dataset_id, form, problem)
    return redirect(f"/jobs/{job_id}")


@router.get("")
async def show_upload(viewer: TheEditor) -> Response:
    recent = await viewer.project.lists(datasets.list_datasets, RECENT_DATASETS, None)
    limit = viewer.project.service.deployment.settings.max_dataset_bytes
    return await viewer.render("upload.html", recent=recent.items, limit=limit)


@receiver.post("/uploads", status_code=201)
async def receive_upload(
    viewer: TheEditor,
    options: Annotated[UploadOptions, Query()],
    request: Request,
    response: Response,
) -> Dataset:
    return await upload_dataset(viewer.project, options, request, response)
