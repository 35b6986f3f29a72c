"""Objects and folders on S3."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tenfold.datasets.errors import chunks_of
from tenfold.datasets.sources.base import (
    Copier,
    LocalCopy,
    copy_folder,
    not_allowed,
    not_found,
    unreadable,
)
from tenfold.settings import Settings
from tenfold.spec.dataset import DatasetRef
from tenfold.storage.s3 import s3_filesystem

BLOCK_BYTES = 16 << 20


def check(ref: DatasetRef, settings: Settings) -> None:
    """Keys are compared as they are written: S3 knows no escapes or queries."""
    uri = ref.uri or ""
    prefixes = tuple(f"{each.rstrip('/')}/" for each in settings.allowed_uris)
    if not f"{uri}/".startswith(prefixes) or ".." in uri.split("/"):
        raise not_allowed(repr(uri))


def fetch(ref: DatasetRef, copier: Copier) -> LocalCopy:
    uri = (ref.uri or "").rstrip("/")
    with _s3(uri, copier) as s3:
        keys = None if s3.info(uri)["type"] == "file" else s3.find(uri)
    if keys is None:
        return copier.file(_contents(uri, copier))
    names = (f"s3://{key}".removeprefix(f"{uri}/") for key in keys)
    return copy_folder(uri, names, lambda name: copier.file(_contents(f"{uri}/{name}", copier)))


def _contents(uri: str, copier: Copier) -> Iterator[bytes]:
    # Each block is asked for by the object's ETag, so a change half-way is an error.
    with _s3(uri, copier) as s3, s3.open(uri, block_size=BLOCK_BYTES) as file:
        copier.expect(file.size)
        yield from chunks_of(file)


@contextmanager
def _s3(uri: str, copier: Copier) -> Iterator[Any]:
    copier.check_time()
    s3, faults = s3_filesystem(copier.seconds_left)
    try:
        yield s3
    except FileNotFoundError:
        raise not_found(uri) from None
    except faults as error:
        copier.check_time()
        raise unreadable(uri, f"the request ended in a {type(error).__name__}") from None
