"""One signed call, to a URL that the operator allows."""

import asyncio
import ssl
from dataclasses import dataclass
from functools import cache
from urllib.parse import urlsplit

import httpx
import standardwebhooks

from tenfold import __version__
from tenfold.datasets.prefixes import is_under
from tenfold.db.columns import now
from tenfold.settings import Settings
from tenfold.spec.problem import TenfoldError
from tenfold.spec.request import Webhook

TIMEOUT_SECONDS = 15.0
SECRET_FORM = "whsec_ followed by base64"


@dataclass(frozen=True)
class Answer:
    status: int | None = None
    error: str | None = None
    """None if the receiver took the message."""
    is_final: bool = False
    """Whether another attempt would be pointless."""


def _signers(settings: Settings) -> list[standardwebhooks.Webhook]:
    """One for each secret: during a rotation there are two."""
    secrets = settings.webhook_secret.get_secret_value().split() if settings.webhook_secret else []
    try:
        return [standardwebhooks.Webhook(secret) for secret in secrets]
    except Exception:  # The library raises several kinds, and their text may show the secret.
        return []


def can_sign(settings: Settings) -> bool:
    return bool(_signers(settings))


def _is_allowed(url: str, settings: Settings) -> bool:
    try:
        scheme = httpx.URL(url).scheme
    except (httpx.InvalidURL, UnicodeError):
        return False
    return scheme in ("http", "https") and is_under(url, settings.allowed_webhooks)


def check_webhook(webhook: Webhook | None, settings: Settings) -> None:
    if webhook is None:
        return
    if not _is_allowed(webhook.url, settings):
        # The URL is not repeated: its path or query is often a token.
        detail = (
            "The webhook is not an http or https URL under TENFOLD_ALLOWED_WEBHOOKS. "
            "Use one that is, or ask the operator to allow it."
        )
        raise TenfoldError("webhook_not_allowed", detail, "/webhook")
    if not can_sign(settings):
        detail = (
            f"Webhooks cannot be signed: ask the operator to set TENFOLD_WEBHOOK_SECRET, "
            f"as {SECRET_FORM}."
        )
        raise TenfoldError("webhook_secret_missing", detail, "/webhook")


def receiver_of(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.hostname}:{parts.port or parts.scheme}"


def send(settings: Settings, url: str, message_id: str, body: str) -> Answer:
    if not _is_allowed(url, settings):
        return Answer(error="The URL is not under TENFOLD_ALLOWED_WEBHOOKS.", is_final=True)
    moment = now()
    signatures = [signer.sign(message_id, moment, body) for signer in _signers(settings)]
    headers = {
        "content-type": "application/json",
        "user-agent": f"tenfold/{__version__}",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(moment.timestamp())),
        "webhook-signature": " ".join(signatures),
    }
    try:
        status = asyncio.run(_status_of(httpx.Request("POST", url, headers=headers, content=body)))
    except TimeoutError:
        return Answer(error=f"There was no answer within {TIMEOUT_SECONDS:g} seconds.")
    except (httpx.HTTPError, OSError) as error:
        return Answer(error=f"The call failed with {type(error).__name__}.")
    except (ValueError, ImportError, httpx.InvalidURL):  # Its text may hold the proxy's password.
        return Answer(error="The operator's HTTP_PROXY, HTTPS_PROXY or ALL_PROXY is not usable.")
    if httpx.codes.is_success(status):
        return Answer(status)
    note = " Redirects are not followed." if httpx.codes.is_redirect(status) else ""
    return Answer(status, f"The receiver answered {status}.{note}", status == httpx.codes.GONE)


@cache
def _trusted() -> ssl.SSLContext:
    return httpx.create_ssl_context()


async def _status_of(request: httpx.Request) -> int:
    """Asynchronous for the sake of one deadline on the whole call, however slowly bytes come.

    It goes through the environment's proxy, follows no redirect, and never reads the body.
    """
    async with (
        asyncio.timeout(TIMEOUT_SECONDS),
        httpx.AsyncClient(verify=_trusted(), timeout=None) as client,
    ):
        response = await client.send(request, stream=True)
        await response.aclose()
        return response.status_code
