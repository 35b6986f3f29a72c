from datetime import date
from typing import Annotated

from fastapi import Query, Response

from tenfold.automation.history import list_scores
from tenfold.db.deployment import Deployment
from tenfold.jobs.run_facts import run_facts
from tenfold.spec.history import ScoreFilter
from tenfold_service.dashboard.label_filter import LabelFilters
from tenfold_service.dashboard.rendering import page, page_router
from tenfold_service.dashboard.viewers import TheViewer, Viewer

router = page_router()
SCORES_PER_PAGE, PLOTTED_SCORES = 25, 5_000
SCORES_FOR_CHOICES = 500


class HistoryFilters(LabelFilters):
    metric: str | None = None
    model: str | None = None
    since: date | None = None
    cursor: str | None = None

    def wanted(self) -> ScoreFilter:
        fields = self.model_dump(include=set(ScoreFilter.model_fields))
        return ScoreFilter(**fields, include_failed=True)


def _history_page(
    deployment: Deployment, project: str, viewer: Viewer, filters: HistoryFilters
) -> Response:
    from tenfold_service.dashboard.plots.history import HistoryPlot

    show = {"viewer": viewer, "filters": filters, "metrics": [], "models": [], "plot": None}
    if unsettled := filters.settle_labels(deployment, project):
        return page("history.html", **show, unsettled=unsettled)
    labelled = ScoreFilter(label=filters.label)
    recent = list_scores(deployment, project, labelled, SCORES_FOR_CHOICES, None).items
    metrics = list(dict.fromkeys(filter(None, [*(each.metric for each in recent), filters.metric])))
    filters.metric = filters.metric or next(iter(metrics), None)
    listed = list_scores(deployment, project, filters.wanted(), SCORES_PER_PAGE, filters.cursor)
    plotted = list_scores(deployment, project, filters.wanted(), PLOTTED_SCORES, None)
    facts = run_facts(deployment, project, {e.job_id for e in (*plotted.items, *listed.items)})
    show |= {"metrics": metrics, "models": dict.fromkeys(each.model for each in recent)}
    show["plot"] = HistoryPlot(plotted.items, facts) if plotted.items else None
    return page("history.html", **show, unsettled={}, scores=listed, plotted=plotted)


@router.get("/history")
async def show_history(viewer: TheViewer, filters: Annotated[HistoryFilters, Query()]) -> Response:
    return await viewer.project.heavy(_history_page, viewer, filters)
