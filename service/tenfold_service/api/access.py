"""Who is calling, and whether they may."""

from contextlib import suppress
from hmac import compare_digest
from ipaddress import ip_address
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from tenfold.db import keys
from tenfold.db.deployment import Deployment
from tenfold.db.keys import Caller
from tenfold.spec.problem import TenfoldError
from tenfold_service.api.context import Project, Service, TheService

BEARER = HTTPBearer(auto_error=False, description="A key from `tenfold keys create`.")
SAFE_METHODS = ("GET", "HEAD")


def is_loopback(host: str | None) -> bool:
    with suppress(ValueError):
        return host == "localhost" or ip_address(host or "").is_loopback
    return False


def needs_key(deployment: Deployment) -> bool:
    return deployment.settings.api_key is not None or keys.any_key_made(deployment.database)


def refuse_cross_site(request: Request) -> None:
    """Browsers set these headers themselves, and no page can change them."""
    origin = request.headers.get("origin")
    foreign = origin is not None and origin.partition("://")[2] != request.headers.get("host")
    if foreign or request.headers.get("sec-fetch-site") in ("cross-site", "same-site"):
        raise TenfoldError(
            "cross_site", "Requests from other sites' pages are refused.", status=403
        )


def _require_loopback(request: Request) -> None:
    """The Host check stops a page that has pointed its own name at this machine."""
    host = request.headers.get("host", "").lower()
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    if not (is_loopback(name) and request.client and is_loopback(request.client.host)):
        detail = "Without a key, only loopback callers are served. See `tenfold keys create`."
        raise TenfoldError("loopback_only", detail, status=403)
    refuse_cross_site(request)


def _identify(deployment: Deployment, request: Request, key: str | None) -> Caller:
    if key is not None:
        preset = deployment.settings.api_key
        if preset and compare_digest(keys.digest(key), keys.digest(preset.get_secret_value())):
            return Caller()
        if caller := keys.caller_with(deployment.database, key):
            return caller
    elif not needs_key(deployment):
        _require_loopback(request)
        return Caller()
    detail = "The key is unknown or revoked." if key else "Send `Authorization: Bearer KEY`."
    raise TenfoldError("unauthorized", detail, status=401)


async def admit(service: Service, request: Request, key: str | None) -> Caller:
    caller = await service.reads(_identify, service.deployment, request, key)
    service.rate_limit.spend(caller.project)
    if caller.read_only and request.method not in SAFE_METHODS:
        raise TenfoldError("read_only_key", "This key can only read.", status=403)
    return caller


async def project_of_caller(
    service: TheService,
    request: Request,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(BEARER)],
) -> Project:
    caller = await admit(service, request, bearer.credentials if bearer else None)
    return Project(service, caller.project)


TheProject = Annotated[Project, Depends(project_of_caller)]
