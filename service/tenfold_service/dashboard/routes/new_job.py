from hashlib import sha256
from uuid import uuid4

from fastapi import Response
from fastapi.exceptions import RequestValidationError
from starlette.datastructures import QueryParams

from tenfold.db.deployment import Deployment
from tenfold.jobs import datasets, submission
from tenfold.spec.problem import Problem, TenfoldError
from tenfold_service.api.context import TheService
from tenfold_service.api.problems import problem_of
from tenfold_service.dashboard.forms import TheForm
from tenfold_service.dashboard.job_form import ESTIMATORS, METHODS, request_of
from tenfold_service.dashboard.rendering import page, page_router, redirect
from tenfold_service.dashboard.viewers import TheEditor, Viewer

router = page_router("/new/{dataset_id}")


def _form_page(
    deployment: Deployment,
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
        dataset=datasets.get_dataset(deployment, viewer.project, dataset_id),
        methods=METHODS,
        estimators=ESTIMATORS,
        form=form,
        token=uuid4().hex,
        problem=problem,
        at_fault={"task"} if problem and problem.code == "ambiguous_task" else at_fault,
    )


@router.get("")
async def show_form(service: TheService, viewer: TheEditor, dataset_id: str) -> Response:
    return await service.lists(_form_page, service.deployment, viewer, dataset_id, QueryParams())


@router.post("")
async def run_job(
    service: TheService, viewer: TheEditor, dataset_id: str, form: TheForm
) -> Response:
    # The form holds a random token, so a double click makes one job and a new visit another.
    key = sha256(f"{dataset_id}?{form}".encode()).hexdigest()
    try:
        job_id = await service.writes(
            submission.submit, service.deployment, viewer.project, request_of(dataset_id, form), key
        )
    except (TenfoldError, RequestValidationError) as error:
        problem = problem_of(error)
        return await service.reads(
            _form_page, service.deployment, viewer, dataset_id, form, problem
        )
    return redirect(f"/jobs/{job_id}")
