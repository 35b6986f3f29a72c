"""Turning a template, a picture or an error into a response."""

from base64 import b64encode
from collections.abc import Callable, Coroutine
from typing import Any
from urllib.parse import urlencode

import structlog
from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from tenfold import __version__
from tenfold.spec.problem import Problem
from tenfold_client.results.segments import segment_rows
from tenfold_client.results.tables import learning_curve_rows
from tenfold_service.api.bodies import GuardedRoute
from tenfold_service.api.prefix import public_path
from tenfold_service.api.problems import HEADERS_BY_STATUS, problem_of
from tenfold_service.dashboard.formats import FILTERS
from tenfold_service.dashboard.remedies import remedy_of
from tenfold_service.wording import last_step_text, shuffles_text

log = structlog.get_logger()

SVG = "image/svg+xml"
PAGE_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
PICTURE_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
HEADERS = {
    "Content-Security-Policy": PAGE_POLICY,
    "X-Content-Type-Options": "nosniff",
    # With `no-referrer`, a browser would send a form with `Origin: null`.
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def link(path: str, **query: object) -> str:
    """Every address in a page goes through this, which adds the path prefix."""
    given = {name: value for name, value in query.items() if value is not None}
    return f"{public_path(path)}?{urlencode(given, doseq=True)}".removesuffix("?")


def inline(svg: bytes) -> str:
    return f"data:{SVG};base64,{b64encode(svg).decode()}"


SHARED_WITH_THE_COMMAND = (learning_curve_rows, segment_rows, last_step_text, shuffles_text)
TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.filters |= {each.__name__: each for each in (*FILTERS, inline)}
TEMPLATES.globals |= {"link": link, "remedy_of": remedy_of, "version": __version__}
TEMPLATES.globals |= {each.__name__: each for each in SHARED_WITH_THE_COMMAND}


def page(template: str, status: int = 200, /, **context: Any) -> Response:
    html = TEMPLATES.get_template(template).render(context)
    return HTMLResponse(html, status, HEADERS_BY_STATUS.get(status))


def picture(svg: bytes) -> Response:
    return Response(svg, media_type=SVG, headers={"Content-Security-Policy": PICTURE_POLICY})


def redirect(path: str) -> Response:
    return RedirectResponse(path, 303)


def error_page(request: Request, problem: Problem) -> Response:
    here = f"{request.url.path}?{request.url.query}".removesuffix("?")
    back = here if request.method == "GET" else link("/")
    viewer = getattr(request.state, "viewer", None)
    if problem.status == 401:
        return page("sign_in.html", 401, viewer=None, back=back, problem=None)
    return page("error.html", problem.status, viewer=viewer, back=back, problem=problem)


class PageRoute(GuardedRoute):
    """Answers an error with a page, and gives every answer the protective headers."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def answer(request: Request) -> Response:
            try:
                response = await handle(request)
            except Exception as error:
                problem = problem_of(error)
                if problem.status == 500:
                    log.exception("page_failed", path=request.url.path)
                response = error_page(request, problem)
            for name, value in HEADERS.items():
                response.headers.setdefault(name, value)
            return response

        return answer


def page_router(prefix: str = "") -> APIRouter:
    return APIRouter(prefix=prefix, route_class=PageRoute)
