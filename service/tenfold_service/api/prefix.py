"""Serving under a path prefix, behind a proxy that may or may not strip it."""

from contextvars import ContextVar
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

PREFIX = ContextVar("prefix", default="")


def public_path(path: str) -> str:
    """The path as this request's caller must write it. One that has the prefix is left alone."""
    prefix = PREFIX.get()
    return path if f"{urlsplit(path).path}/".startswith(f"{prefix}/") else prefix + path


def under_prefix(app: ASGIApp, prefix: str) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_prefix(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if location := headers.get("location"):
                    # Only the proxy knows the scheme and the host.
                    local = urlsplit(location)._replace(scheme="", netloc="").geturl()
                    headers["location"] = public_path(local)
            await send(message)

        if scope["type"] == "http":
            PREFIX.set(prefix)
            path = scope["path"] if scope["path"].startswith(f"{prefix}/") else None
            scope["path"] = path or prefix + ("/" if scope["path"] == prefix else scope["path"])
            scope["root_path"] = prefix
        await app(scope, receive, send_with_prefix)

    return serve if prefix else app
