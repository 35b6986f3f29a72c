from fastapi import Response

from tenfold_service.dashboard.rendering import page, page_router

router = page_router()


@router.get("/docs")
def show_explorer() -> Response:
    """Open to all, as the OpenAPI document is. The calls that it makes need a key."""
    return page("explorer.html")
