"""What a source is, and what sources share: each checks a reference and copies its data."""

import hashlib
import os
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from tenfold.datasets.errors import check_bytes
from tenfold.settings import Settings
from tenfold.spec.dataset import DatasetRef
from tenfold.spec.problem import TenfoldError

NOT_PARTS = (".md", ".txt", ".json", ".crc", "_$folder$", "/")
# Their logs say which parts are current, so reading every part would count deleted rows.
TABLE_LOGS = ("_delta_log/", ".hoodie/", ".metadata.json")


@dataclass(frozen=True)
class LocalCopy:
    """Local files that nothing else writes to, so the hash is of the very data that is read."""

    kind: Literal["file", "folder", "rows"]
    sha256: str
    files: dict[str, Path]
    """A folder's parts, by their paths in it. Anything else is one file, named ''."""


class Source(Protocol):
    def check(self, ref: DatasetRef, settings: Settings) -> None:
        """Refuses what can be refused without reading any data."""

    def fetch(self, ref: DatasetRef, copier: "Copier") -> LocalCopy: ...


class Copier:
    """Copies a source's data into a scratch folder, within the limits on bytes and time."""

    def __init__(self, scratch: Path, settings: Settings) -> None:
        self.scratch = scratch
        self.settings = settings
        self._deadline = time.monotonic() + settings.source_timeout_seconds
        self._size = self._files = 0

    def expect(self, size: int) -> None:
        """Refuses a size that is known in advance, before any of it is copied."""
        check_bytes(self._size + size, self.settings.max_dataset_bytes)

    def count(self, size: int) -> None:
        self.expect(size)
        self._size += size
        self.check_time()

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def check_time(self) -> None:
        if self.seconds_left <= 0:
            raise TenfoldError(
                "source_timeout",
                f"The source was not read within {self.settings.source_timeout_seconds:g} "
                "seconds. Ask for less data, or raise TENFOLD_SOURCE_TIMEOUT_SECONDS.",
                status=504,
            )

    def file(self, chunks: Iterable[bytes]) -> LocalCopy:
        self._files += 1
        path, digest = self.scratch / f"part-{self._files}", hashlib.sha256()
        with path.open("wb") as file:
            for chunk in chunks:
                self.count(len(chunk))
                digest.update(chunk)
                file.write(chunk)
        return LocalCopy("file", digest.hexdigest(), {"": path})


def not_allowed(shown: str) -> TenfoldError:
    return TenfoldError(
        "uri_not_allowed",
        f"{shown} is not under a folder or prefix in TENFOLD_ALLOWED_URIS. "
        "Have the operator add one, or upload the file.",
        "/dataset/uri",
    )


def not_found(uri: str) -> TenfoldError:
    hint = "Patterns are not expanded: name the folder." if "*" in uri else "Check dataset.uri."
    return TenfoldError("source_not_found", f"There is nothing at {uri!r}. {hint}", "/dataset/uri")


def unreadable(name: str, reason: str) -> TenfoldError:
    detail = f"{name!r} cannot be read: {reason}. Check the source, then try again."
    return TenfoldError("source_unavailable", detail, status=502)


def copy_folder(uri: str, names: Iterable[str], copy: Callable[[str], LocalCopy]) -> LocalCopy:
    """`names` are relative paths. The hash is that of what `sha256sum` prints for the parts."""
    names = sorted(names)
    if any(log in name for name in names for log in TABLE_LOGS):
        detail = f"{uri!r} is a Delta, Hudi or Iceberg table. Export its current rows as Parquet."
        raise TenfoldError("unsupported_format", detail, "/dataset/uri")
    parts = {name: copy(name) for name in names if _is_part(name)}
    if not parts:
        detail = f"The folder {uri!r} holds no Parquet parts. Name a file, or a folder of parts."
        raise TenfoldError("empty_dataset", detail, "/dataset/uri")
    listing = "".join(f"{part.sha256}  {name}\n" for name, part in parts.items())
    files = {name: part.files[""] for name, part in parts.items()}
    return LocalCopy("folder", hashlib.sha256(os.fsencode(listing)).hexdigest(), files)


def _is_part(name: str) -> bool:
    hidden = any(step.startswith((".", "_")) and "=" not in step for step in name.split("/"))
    return bool(name) and not hidden and not name.endswith(NOT_PARTS)
