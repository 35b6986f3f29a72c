"""Who is looking. Only the dashboard's routes read its cookie: the API never does."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request, Response
from fastapi.security import HTTPAuthorizationCredentials

from tenfold.spec.problem import TenfoldError
from tenfold_service.api.access import BEARER, SAFE_METHODS, admit, needs_key, refuse_cross_site
from tenfold_service.api.context import Project, TheService
from tenfold_service.dashboard.rendering import page

COOKIE = "tenfold_key"


@dataclass(frozen=True)
class Viewer:
    project: Project
    can_change: bool
    signed_in: bool

    @property
    def identity(self) -> str:
        """An open page reloads when this changes, as another tab may sign in or out."""
        return f"{self.project.name} {self.can_change} {self.signed_in}"

    async def render(self, template: str, **context: object) -> Response:
        return await self.project.service.reads(lambda: page(template, viewer=self, **context))


async def identify(
    service: TheService,
    request: Request,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(BEARER)],
) -> Viewer:
    if request.method not in SAFE_METHODS:
        refuse_cross_site(request)
    cookie = request.cookies.get(COOKIE)
    # Cookies ignore ports, so another service on this host may have left one.
    if cookie and not await service.reads(needs_key, service.deployment):
        cookie = None
    caller = await admit(service, request, bearer.credentials if bearer else cookie)
    project = Project(service, caller.project)
    request.state.viewer = viewer = Viewer(project, not caller.read_only, bool(cookie))
    return viewer


TheViewer = Annotated[Viewer, Depends(identify)]


async def _editor(viewer: TheViewer) -> Viewer:
    if not viewer.can_change:
        raise TenfoldError("read_only_key", "This key cannot start jobs.", status=403)
    return viewer


TheEditor = Annotated[Viewer, Depends(_editor)]
"""For pages that are of no use to a read-only key."""
