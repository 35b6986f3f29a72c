"""The form is drawn only here, from what it sent: at first, after each change, and if refused."""

from dataclasses import dataclass
from hashlib import sha256
from typing import Annotated
from uuid import uuid4

from fastapi import Depends, Response
from starlette.datastructures import QueryParams

from tenfold.db.deployment import Deployment
from tenfold.jobs import documents, submission
from tenfold.spec.dataset import DatasetRef
from tenfold.spec.job import Job
from tenfold.spec.names import quoted
from tenfold.spec.problem import TenfoldError
from tenfold.spec.request import JobRequest
from tenfold_service.dashboard.forms import TheForm
from tenfold_service.dashboard.job_form.fields import Entries
from tenfold_service.dashboard.job_form.form import JobForm, entries_of
from tenfold_service.dashboard.job_form.layout import SOURCE
from tenfold_service.dashboard.job_form.offer import Offer, offer_of
from tenfold_service.dashboard.job_form.spelling import write_text
from tenfold_service.dashboard.job_form.table import Table, find_table
from tenfold_service.dashboard.remedies import Remedy, remedied
from tenfold_service.dashboard.rendering import link, page, page_router, redirect
from tenfold_service.dashboard.viewers import TheEditor, Viewer

router = page_router()


@dataclass
class Start:
    """What a form's address says: its data, and the job, if any, that it is filled in from."""

    viewer: Viewer
    offer: Offer
    table: Table | None
    upload_id: str | None
    """None for a source that the service reads itself."""
    job: Job | None
    code: str | None

    def request(self) -> tuple[JobRequest | None, Remedy | None]:
        if self.job is None:
            return None, None
        names = [each.name for each in self.table.dataset.columns] if self.table else []
        body, remedy = remedied(self.job, self.code, names)
        if self.upload_id:
            roles = {key: each for key, each in body["dataset"].items() if key not in SOURCE}
            body["dataset"] = DatasetRef(**roles | {"id": self.upload_id})
        return JobRequest.model_validate(body), remedy

    def form(self, entries: list[tuple[str, str]]) -> JobForm:
        return JobForm(Entries(entries), self.offer, self.table, self.upload_id)

    def page(
        self, form: JobForm, status: int = 200, sought: str = "", ran: bool = False
    ) -> Response:
        return page(
            "new_job.html",
            status,
            viewer=self.viewer,
            form=form,
            job=self.job,
            remedy=self.request()[1],
            sought=sought,
            ran=ran,
            token=uuid4().hex,
            spelled=write_text,
            quoted=quoted,
        )


def _start(
    deployment: Deployment,
    project: str,
    viewer: Viewer,
    dataset_id: str | None,
    job_id: str | None,
    code: str | None,
) -> Start:
    job = documents.get_job(deployment, project, job_id).parsed() if job_id else None
    upload_id = dataset_id or (job.request.dataset.id if job else None)
    table_id = upload_id or (job.dataset.id if job and job.dataset else None)
    try:
        table = find_table(deployment, project, table_id) if table_id else None
    except TenfoldError:
        if dataset_id:
            raise
        table = None
    return Start(viewer, offer_of(deployment.database), table, upload_id, job, code)


async def _on_dataset(
    viewer: TheEditor, dataset_id: str, like: str | None = None, remedy: str | None = None
) -> Start:
    return await viewer.project.lists(_start, viewer, dataset_id, like, remedy)


async def _from_job(viewer: TheEditor, job_id: str, remedy: str | None = None) -> Start:
    return await viewer.project.lists(_start, viewer, None, job_id, remedy)


def _first_page(start: Start, target: str = "") -> Response:
    if request := start.request()[0]:
        entries = entries_of(request, start.offer)
    else:
        columns = start.table.dataset.columns if start.table else []
        entries = [("/dataset/exclude", write_text(c.name)) for c in columns if c.problem]
        entries += [("/dataset/target", write_text(target))] if target else []
    return start.page(start.form(entries))


def _redrawn(start: Start, sent: QueryParams) -> Response:
    removed = tuple(f"{row}/" for row in sent.getlist("remove"))
    entries = [(name, text) for name, text in sent.multi_items() if not name.startswith(removed)]
    return start.page(start.form(entries), sought=sent.get("find", ""))


def _run(deployment: Deployment, project: str, start: Start, sent: QueryParams) -> Response:
    form, status = start.form(sent.multi_items()), 422
    if request := form.request():
        # The form holds a random token, so a double click makes one job and a new visit another.
        key = sha256(f"{start.upload_id}?{sent}".encode()).hexdigest()
        try:
            return redirect(f"/jobs/{submission.submit(deployment, project, request, key)}")
        except TenfoldError as error:
            form.refuse(error.problem)
            status = error.problem.status
    return start.page(form, status, sent.get("find", ""), ran=True)


async def _answer(start: Start, sent: QueryParams) -> Response:
    if "redraw" in sent or "remove" in sent:
        return await start.viewer.project.service.heavy(_redrawn, start, sent)
    return await start.viewer.project.writes(_run, start, sent)


@router.get("/new/{dataset_id}")
async def show_form(start: Annotated[Start, Depends(_on_dataset)], target: str = "") -> Response:
    return await start.viewer.project.service.heavy(_first_page, start, target)


@router.post("/new/{dataset_id}")
async def take_form(start: Annotated[Start, Depends(_on_dataset)], sent: TheForm) -> Response:
    return await _answer(start, sent)


@router.get("/jobs/{job_id}/again")
async def show_form_again(start: Annotated[Start, Depends(_from_job)]) -> Response:
    assert start.job
    remedy = (await start.viewer.project.service.reads(start.request))[1]
    # An upload's own bytes are not kept, so reading it in another way takes the file again.
    if start.upload_id and (start.table is None or (remedy and remedy.reads_again)):
        return redirect(link("/new", like=start.job.id, remedy=start.code))
    return await show_form(start)


@router.post("/jobs/{job_id}/again")
async def take_form_again(start: Annotated[Start, Depends(_from_job)], sent: TheForm) -> Response:
    return await _answer(start, sent)
