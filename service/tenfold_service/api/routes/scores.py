from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import Field

from tenfold.automation import history
from tenfold.jobs import score_exports
from tenfold.spec.history import ScoreFilter, ScoreItem
from tenfold.spec.job import Page
from tenfold.spec.limits import LIMITS
from tenfold_service.api.access import TheProject
from tenfold_service.api.bodies import GuardedRoute
from tenfold_service.api.queries import Paging
from tenfold_service.api.tables import DOCUMENTED_TABLE, table_response

router = APIRouter(prefix="/v1/scores", tags=["scores"], route_class=GuardedRoute)


class ScoresQuery(ScoreFilter):
    format: Literal["json", "csv", "parquet"] = "json"
    limit: int | None = Field(default=None, ge=1, le=LIMITS.page_items)
    """Default: 100 in JSON, and every match in a file."""
    cursor: str | None = None
    """The `next_cursor` of the page before."""


@router.get("", response_model=Page[ScoreItem], responses=DOCUMENTED_TABLE)
async def list_scores(
    project: TheProject, query: Annotated[ScoresQuery, Query()]
) -> Response | Page[ScoreItem]:
    """One item for each ended job, model and metric. Newest first."""
    if query.format == "json":
        limit = query.limit or Paging().limit
        return await project.lists(history.list_scores, query, limit, query.cursor)
    table = score_exports.scores_table, query, query.limit, query.cursor
    return table_response(project, "scores", query.format, *table)
