"""Whether a URL lies under one of the prefixes that an operator allows."""

import re
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

DEFAULT_PORTS = {"http": 80, "https": 443}
# Parsers disagree about what these mean, so a URL that holds one is under nothing.
CONFUSING = re.compile(r"[\x00-\x1f\x7f\\]")


class _Location(NamedTuple):
    origin: tuple[str, str, int | None]
    segments: list[str]
    query: str


def is_under(url: str, prefixes: Iterable[str]) -> bool:
    """Scheme, host and port must be equal, and the path must go on from a whole segment."""
    place = _location(url)
    return place is not None and any(
        allowed.origin == place.origin
        and place.segments[: len(allowed.segments)] == allowed.segments
        and allowed.query in ("", place.query)
        for allowed in map(_location, prefixes)
        if allowed is not None
    )


def _location(url: str) -> _Location | None:
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        return None
    if (
        not parts.hostname
        or "@" in parts.netloc
        or CONFUSING.search(url)
        or _has_parent_step(parts.path)
    ):
        return None
    origin = (parts.scheme, parts.hostname, port or DEFAULT_PORTS.get(parts.scheme))
    segments = [unquote(segment) for segment in parts.path.rstrip("/").split("/")]
    return _Location(origin, segments, parts.query)


def _has_parent_step(path: str) -> bool:
    """Whether any server could see `..` in the path, however often it decodes it."""
    while (decoded := unquote(path)) != path:
        path = decoded
    return any(step.partition(";")[0].strip() == ".." for step in re.split(r"[/\\]", path))
