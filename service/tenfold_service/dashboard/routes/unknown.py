"""An address that leads nowhere: a page for a browser, and a problem for a program."""

from fastapi import Request, Response

from tenfold.spec.problem import TenfoldError
from tenfold_service.api.problems import problem_of, problem_response
from tenfold_service.dashboard.rendering import HEADERS, error_page, link
from tenfold_service.dashboard.viewers import identify


async def answer_unknown(request: Request, error: Exception) -> Response:
    problem, path = problem_of(error), link(request.url.path)
    if "text/html" not in request.headers.get("accept", "") or path.startswith(link("/v1/")):
        return problem_response(problem, getattr(error, "headers", None))
    problem.detail = f"There is no page at {path}. Check the address, or start from the list."
    try:
        await identify(request.app.state.service, request, None)
    except TenfoldError as refusal:
        problem = refusal.problem
    response = error_page(request, problem)
    response.headers.update(HEADERS)
    return response
