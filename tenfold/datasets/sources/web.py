"""Files over HTTP. Redirects are followed by hand, so that each is checked before it is asked."""

from collections.abc import Iterator
from contextlib import closing

import httpx

from tenfold.datasets.prefixes import is_under
from tenfold.datasets.sources.base import Copier, LocalCopy, not_allowed, not_found, unreadable
from tenfold.settings import Settings
from tenfold.spec.dataset import DatasetRef

MAX_REDIRECTS = 10
CONNECT_SECONDS = 30


def check(ref: DatasetRef, settings: Settings) -> None:
    if not is_under(ref.uri or "", settings.allowed_uris):
        raise not_allowed(repr(_shown(ref.uri or "")))


def fetch(ref: DatasetRef, copier: Copier) -> LocalCopy:
    return copier.file(_contents(ref.uri or "", copier))


def _contents(url: str, copier: Copier) -> Iterator[bytes]:
    seconds = copier.settings.source_timeout_seconds
    timeout = httpx.Timeout(seconds, connect=min(seconds, CONNECT_SECONDS))
    try:
        with (
            httpx.Client(timeout=timeout) as client,
            closing(_answer(client, url, copier.settings)) as answer,
        ):
            if answer.status_code == httpx.codes.NOT_FOUND:
                raise not_found(_shown(url))
            if answer.status_code != httpx.codes.OK:
                raise unreadable(_shown(url), f"the server answered {answer.status_code}")
            copier.expect(int(answer.headers.get("content-length", 0)))
            yield from answer.iter_bytes()
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        copier.check_time()
        raise unreadable(_shown(url), f"the request ended in a {type(error).__name__}") from None


def _answer(client: httpx.Client, url: str, settings: Settings) -> httpx.Response:
    request = client.build_request("GET", url)
    for _ in range(MAX_REDIRECTS + 1):
        answer = client.send(request, stream=True)
        if answer.next_request is None:
            return answer
        answer.close()
        request = answer.next_request
        if not is_under(str(request.url), settings.allowed_uris):
            target = _shown(str(request.url.copy_with(userinfo=b"")))
            raise not_allowed(f"{_shown(url)!r} redirects to {target!r}, which")
    raise unreadable(_shown(url), f"it redirects more than {MAX_REDIRECTS} times")


def _shown(url: str) -> str:
    """Without its query, which may hold a signature."""
    return url.partition("?")[0]
