from datetime import date
from typing import Annotated

from fastapi import Query, Response
from pydantic import Field

from tenfold.automation.history import list_scores
from tenfold.db.deployment import Deployment
from tenfold.spec.history import ScoreFilter
from tenfold_service.dashboard.forms import Filters
from tenfold_service.dashboard.rendering import page, page_router, picture
from tenfold_service.dashboard.viewers import TheViewer, Viewer

router = page_router()
SCORES_PER_PAGE, PLOTTED_SCORES = 25, 5_000
SCORES_FOR_CHOICES = 500


class HistoryFilters(Filters):
    metric: str | None = None
    model: str | None = None
    label: list[str] = Field(default=[], max_length=10)
    since: date | None = None
    cursor: str | None = None

    def wanted(self) -> ScoreFilter:
        return ScoreFilter(**self.model_dump(include=set(ScoreFilter.model_fields)))


class PlotFilters(HistoryFilters):
    metric: str
    narrow: bool = False


def _history_page(
    deployment: Deployment, project: str, viewer: Viewer, filters: HistoryFilters
) -> Response:
    labelled = ScoreFilter(label=filters.label)
    recent = list_scores(deployment, project, labelled, SCORES_FOR_CHOICES, None).items
    metrics = list(dict.fromkeys(filter(None, [*(each.metric for each in recent), filters.metric])))
    filters.metric = filters.metric or next(iter(metrics), None)
    return page(
        "history.html",
        viewer=viewer,
        filters=filters,
        metrics=metrics,
        models=dict.fromkeys(each.model for each in recent),
        scores=list_scores(deployment, project, filters.wanted(), SCORES_PER_PAGE, filters.cursor),
    )


@router.get("/history")
async def show_history(viewer: TheViewer, filters: Annotated[HistoryFilters, Query()]) -> Response:
    return await viewer.project.lists(_history_page, viewer, filters)


def _history(deployment: Deployment, project: str, filters: PlotFilters) -> bytes:
    from tenfold_service.dashboard.plots.history import history

    scores = list_scores(deployment, project, filters.wanted(), PLOTTED_SCORES, None)
    return history(filters.metric, scores, filters.narrow)


@router.get("/history.svg")
async def draw_history(viewer: TheViewer, filters: Annotated[PlotFilters, Query()]) -> Response:
    return picture(await viewer.project.heavy(_history, filters))
