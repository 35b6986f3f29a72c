from typing import Annotated

from fastapi import Query, Response

from tenfold.jobs import datasets
from tenfold.spec.problem import TenfoldError
from tenfold_service.dashboard.forms import Filters
from tenfold_service.dashboard.rendering import link, page_router, redirect
from tenfold_service.dashboard.viewers import TheViewer

router = page_router("/datasets")
DATASETS_PER_PAGE = 20


class DatasetFilters(Filters):
    cursor: str | None = None


@router.get("")
async def show_datasets(viewer: TheViewer, filters: Annotated[DatasetFilters, Query()]) -> Response:
    found = await viewer.project.lists(datasets.list_datasets, DATASETS_PER_PAGE, filters.cursor)
    return await viewer.render("datasets.html", datasets=found, filters=filters)


@router.post("/{dataset_id}/delete")
async def delete_dataset(
    viewer: TheViewer, dataset_id: str, filters: Annotated[DatasetFilters, Query()]
) -> Response:
    try:
        await viewer.project.deletes(datasets.delete_dataset, dataset_id)
    except TenfoldError as error:
        if error.problem.status != 404:  # Another tab may have deleted it.
            raise
    return redirect(link("/datasets", cursor=filters.cursor))
