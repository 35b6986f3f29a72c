import hashlib
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field, field_validator
from pydantic_core import from_json

from tenfold.datasets.snapshots import snapshot_upload
from tenfold.datasets.sources.base import LocalCopy
from tenfold.db.deployment import Deployment
from tenfold.jobs import datasets
from tenfold.jobs.bounded import bounded
from tenfold.spec.dataset import Dataset, ReadOptions, Sha256
from tenfold.spec.job import Page
from tenfold_service.api.access import TheProject
from tenfold_service.api.bodies import DOCUMENTED_FILE, GuardedRoute, received_file
from tenfold_service.api.pages import as_json, bounded_page
from tenfold_service.api.problems import documented
from tenfold_service.api.queries import Paging

router = APIRouter(prefix="/v1/datasets", tags=["datasets"], route_class=GuardedRoute)
DATASETS_READ_AT_ONCE = 5


class UploadOptions(ReadOptions):
    """`read` options as query parameters, where everything arrives as text."""

    filename: str = Field(default="", max_length=500)
    header_row: int | None = Field(default=None, ge=1, le=10**9)
    skip_lines: list[Annotated[int, Field(ge=1, le=10**9)]] | None = None
    types: list[str] | None = None  # type: ignore[assignment]
    """`column:type`, repeated, or one JSON object."""

    @field_validator("missing", "column_names", "skip_lines", mode="before")
    @classmethod
    def _may_be_one_array(cls, values: list[str]) -> Any:
        """A list is a repeated parameter, or one JSON array."""
        if len(values) == 1 and values[0].startswith("["):
            with suppress(ValueError):
                return from_json(values[0])
        return values

    @field_validator("types")
    @classmethod
    def _are_column_types(cls, types: list[str]) -> list[str]:
        ReadOptions(types=_column_types(types))
        return types

    def read_options(self) -> ReadOptions:
        options = self.model_dump(exclude={"filename", "types"})
        return ReadOptions(**options, types=_column_types(self.types) if self.types else None)


def _column_types(types: list[str]) -> Any:
    if len(types) == 1 and types[0].startswith("{") and types[0].endswith("}"):
        return from_json(types[0])
    return dict(each.rpartition(":")[::2] for each in types)


def store_upload(
    deployment: Deployment, project: str, file: LocalCopy, filename: str, options: ReadOptions
) -> Dataset:
    snapshot = bounded(deployment, snapshot_upload, file, filename, options, deployment.settings)
    return datasets.add_upload(deployment, project, filename, snapshot)


@router.post(
    "", status_code=201, openapi_extra=DOCUMENTED_FILE, responses=documented(400, 408, 413, 415)
)
async def upload_dataset(
    project: TheProject,
    options: Annotated[UploadOptions, Query()],
    request: Request,
    response: Response,
) -> Dataset:
    """Send a file as the raw body. One that cannot be read is refused at once."""
    digest = hashlib.sha256()
    async with received_file(project, request, digest.update) as path:
        file = LocalCopy("file", digest.hexdigest(), {"": path})
        dataset = await project.uploads(
            store_upload, file, options.filename, options.read_options()
        )
    response.headers["Location"] = f"{router.prefix}/{dataset.id}"
    return dataset


@router.post("/by-hash/{sha256}", status_code=201, responses=documented(404))
async def upload_dataset_by_hash(
    project: TheProject,
    sha256: Sha256,
    options: Annotated[UploadOptions, Query()],
    response: Response,
) -> Dataset:
    """An upload with no body, of a file that the project still holds, if only for a job."""
    dataset = await project.uploads(
        datasets.add_held, options.filename, sha256, options.read_options()
    )
    response.headers["Location"] = f"{router.prefix}/{dataset.id}"
    return dataset


@router.get("", response_model=Page[Dataset])
async def list_datasets(project: TheProject, query: Annotated[Paging, Query()]) -> Response:
    """Uploads, and the snapshots that jobs took of other sources. Newest first."""
    fetch = as_json(datasets.list_datasets)
    return await project.lists(
        bounded_page, fetch, query.limit, query.cursor, DATASETS_READ_AT_ONCE
    )


@router.get("/{dataset_id}", responses=documented(404))
async def get_dataset(project: TheProject, dataset_id: str) -> Dataset:
    return await project.reads(datasets.get_dataset, dataset_id)


@router.delete("/{dataset_id}", status_code=204, responses=documented(404))
async def delete_dataset(project: TheProject, dataset_id: str) -> None:
    """Jobs that use it are unharmed; its file is freed with the last of them."""
    await project.deletes(datasets.delete_dataset, dataset_id)
