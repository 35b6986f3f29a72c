import re

from fastapi import Request, Response

from tenfold.spec.problem import TenfoldError
from tenfold_service.api.access import admit, refuse_cross_site
from tenfold_service.api.context import TheService
from tenfold_service.api.prefix import public_path
from tenfold_service.dashboard.forms import TheForm
from tenfold_service.dashboard.rendering import link, page, page_router, redirect
from tenfold_service.dashboard.viewers import COOKIE, TheViewer

router = page_router()
# A browser takes `//host` and `/\host` for another site.
LOCAL_PATH = re.compile(r"/(?![/\\])[!-~]*")


@router.get("/viewer")
async def show_viewer(viewer: TheViewer) -> Response:
    """An empty page, from which an open one learns whose the cookie is now."""
    return await viewer.render("base.html")


@router.get("/sign-in")
async def ask_for_key() -> Response:
    """The address that a mistyped key leaves in the browser. Any page asks for a key."""
    return redirect("/")


@router.post("/sign-in")
async def sign_in(service: TheService, request: Request, form: TheForm) -> Response:
    refuse_cross_site(request)
    key, back = form.get("key", "").strip(), form.get("back", "")
    back = public_path(back if LOCAL_PATH.fullmatch(back) else "/")
    try:
        # Signing in changes nothing here, so a read-only key may do it.
        await admit(service, Request({**request.scope, "method": "GET"}), key)
    except TenfoldError as error:
        return page(
            "sign_in.html", error.problem.status, viewer=None, back=back, problem=error.problem
        )
    response = redirect(back)
    over_tls = request.headers.get("origin", str(request.url)).startswith("https:")
    response.set_cookie(
        COOKIE, key, path=link("/"), httponly=True, samesite="strict", secure=over_tls
    )
    return response


@router.post("/sign-out")
async def sign_out(request: Request) -> Response:
    refuse_cross_site(request)
    response = redirect("/")
    response.delete_cookie(COOKIE, link("/"), httponly=True, samesite="strict")
    return response
