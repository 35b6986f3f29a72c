from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from tenfold.datasets.snapshots import snapshot_source
from tenfold.datasets.sources.examples import TARGETS as EXAMPLES
from tenfold.db.deployment import Deployment
from tenfold.jobs import datasets, documents
from tenfold.jobs.bounded import bounded
from tenfold.settings import Settings
from tenfold.spec.dataset import Dataset, DatasetRef, Snapshot
from tenfold.spec.problem import not_found
from tenfold.storage.store import Store
from tenfold_service.api.bodies import GuardedRoute
from tenfold_service.api.routes.datasets import UploadOptions, upload_dataset
from tenfold_service.dashboard.job_form.spelling import printable_json, write_text
from tenfold_service.dashboard.remedies import remedied
from tenfold_service.dashboard.rendering import link, page_router, redirect
from tenfold_service.dashboard.viewers import TheEditor

router = page_router()
receiver = APIRouter(route_class=GuardedRoute)
"""For the upload page's script, which takes its errors as JSON."""
RECENT_DATASETS = 8


def _as_typed(value: Any) -> str:
    """A read option, as `UploadOptions` takes it: a line an entry if that is safe, else JSON."""
    if isinstance(value, str):
        return "tab" if value == "\t" else value
    if not isinstance(value, dict | list):
        return printable_json(value)
    lines = [f"{k}:{v}" for k, v in value.items()] if isinstance(value, dict) else value
    is_plain = all(
        write_text(str(each)) == str(each) and str(each)[0] not in "[{" for each in lines
    )
    return "\n".join(map(str, lines)) if is_plain else printable_json(value)


@router.get("/new")
async def show_upload(
    viewer: TheEditor, like: str | None = None, remedy: str | None = None
) -> Response:
    """With `like`, the form that follows is filled in from that job."""
    job, applied, read = None, None, {}
    if like:
        job = await viewer.project.reads(lambda *asked: documents.get_job(*asked).parsed(), like)
        body, applied = await viewer.project.service.reads(remedied, job, remedy, [])
        read = job.dataset.read.to_json() if job.dataset and job.dataset.read else {}
        added = body["dataset"].get("read", {})
        read["types"] = read.get("types", {}) | added.get("types", {})
        read["missing"] = list(dict.fromkeys(read.get("missing", []) + added.get("missing", [])))
    recent = await viewer.project.lists(datasets.list_datasets, RECENT_DATASETS, None)
    return await viewer.render(
        "upload.html",
        recent=[] if applied and applied.reads_again else recent.items,
        limit=viewer.project.service.deployment.settings.max_dataset_bytes,
        examples=EXAMPLES,
        job=job,
        remedy=applied,
        onward={"like": like, "remedy": remedy},
        read={name: _as_typed(value) for name, value in read.items()},
    )


def _read_example(store: Store, name: str, settings: Settings) -> Snapshot:
    return snapshot_source(
        DatasetRef(uri=f"example://{name}", target=EXAMPLES[name]), store, settings
    )


def _add_example(deployment: Deployment, project: str, name: str) -> Dataset:
    snapshot = bounded(deployment, _read_example, name, deployment.settings)
    return datasets.add_upload(deployment, project, name, snapshot)


@router.post("/examples/{name}")
async def try_example(viewer: TheEditor, name: str) -> Response:
    if name not in EXAMPLES:
        raise not_found("example", name)
    dataset = await viewer.project.uploads(_add_example, name)
    return redirect(link(f"/new/{dataset.id}", target=EXAMPLES[name]))


@receiver.post("/uploads", status_code=201)
async def receive_upload(
    viewer: TheEditor,
    options: Annotated[UploadOptions, Query()],
    request: Request,
    response: Response,
) -> Dataset:
    return await upload_dataset(viewer.project, options, request, response)
