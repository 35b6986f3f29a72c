"""Files and folders on the worker's own disk."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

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


def check(ref: DatasetRef, settings: Settings) -> None:
    _allowed(_path(ref.uri or ""), settings)


def fetch(ref: DatasetRef, copier: Copier) -> LocalCopy:
    path = _path(ref.uri or "")
    if not os.path.isdir(path):  # noqa: PTH112  Path.is_dir raises for a name that is too long.
        return copier.file(_contents(path, copier))
    return copy_folder(
        str(path), _names(path), lambda name: copier.file(_contents(path / name, copier))
    )


def _path(uri: str) -> Path:
    if uri.startswith("file://"):
        uri = unquote(uri.removeprefix("file://").removeprefix("localhost"))
    return Path(uri)


def _allowed(path: Path, settings: Settings) -> Path:
    """The path with its links and `..` resolved."""
    roots = (
        _path(each) for each in settings.allowed_uris if "://" not in each.removeprefix("file://")
    )
    if "\0" not in str(path):
        real = Path(os.path.realpath(path))
        if any(real.is_relative_to(os.path.realpath(root.expanduser())) for root in roots):
            return real
    raise not_allowed(repr(str(path)))


def _names(folder: Path) -> Iterator[str]:
    """A linked folder is listed as a file, and so refused, rather than followed or missed."""

    def refuse(error: OSError) -> None:
        raise unreadable(error.filename, str(error.strerror))

    for parent, folders, files in os.walk(folder, onerror=refuse):
        for name in files + [each for each in folders if Path(parent, each).is_symlink()]:
            yield Path(parent, name).relative_to(folder).as_posix()


def _contents(path: Path, copier: Copier) -> Iterator[bytes]:
    real = _allowed(path, copier.settings)
    try:
        if not stat.S_ISREG(real.stat().st_mode):
            raise unreadable(str(path), "it is not a regular file")
        with real.open("rb") as file:
            before = os.fstat(file.fileno())
            # A link could have been swapped in between the check and the opening.
            swapped = not os.path.samestat(before, _allowed(real, copier.settings).lstat())
            copier.expect(before.st_size)
            yield from chunks_of(file)
            after = os.fstat(file.fileno())
    except (FileNotFoundError, NotADirectoryError):
        raise not_found(str(path)) from None
    except OSError as error:
        raise unreadable(str(path), str(error.strerror)) from None
    if swapped or (before.st_size, before.st_mtime_ns) != (after.st_size, after.st_mtime_ns):
        raise unreadable(str(path), "it changed while it was being copied")
