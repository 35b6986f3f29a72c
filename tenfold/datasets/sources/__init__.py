"""Where tables come from. A new source is one module and one line in `SOURCES`."""

import re

from tenfold.datasets.formats.registry import check_options
from tenfold.datasets.sources import examples, local, objects, sql, web
from tenfold.datasets.sources.base import Source
from tenfold.settings import Settings
from tenfold.spec.dataset import DatasetRef
from tenfold.spec.problem import TenfoldError

SOURCES: dict[str, Source] = {
    "file": local,
    "http": web,
    "https": web,
    "s3": objects,
    "example": examples,
}


def check_source(ref: DatasetRef, settings: Settings) -> None:
    """Refuses what can be refused without reading any data."""
    if ref.id is not None:
        return
    source_of(ref).check(ref, settings)
    if ref.read:
        check_options(ref.read, None if ref.uri else "a SQL source")


def source_of(ref: DatasetRef) -> Source:
    if ref.uri is None:
        return sql
    if re.search(r"://[^/?#]*@", ref.uri):
        raise TenfoldError(
            "credentials_in_uri",
            "dataset.uri holds a user or a password, which would be stored with the job. "
            "Take them out: workers get S3 credentials from their environment.",
            "/dataset/uri",
        )
    found = re.match(r"([\w+.:-]+)://|(\w+::)", ref.uri)
    scheme = found[1] or found[2] if found else "file"
    if scheme not in SOURCES or re.search(r"::\w+://", ref.uri):
        raise TenfoldError(
            "uri_not_allowed",
            f"{ref.uri.partition('?')[0]!r} is not one path or one URL of {', '.join(SOURCES)}. "
            "Give one that is under TENFOLD_ALLOWED_URIS.",
            "/dataset/uri",
        )
    return SOURCES[scheme]
