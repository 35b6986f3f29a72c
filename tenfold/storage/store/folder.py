"""Files in a folder, each of which appears whole or not at all."""

import filecmp
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from tenfold.spec.problem import TenfoldError

DRAFTS = ".drafts"
ABANDONED_AFTER_SECONDS = 24 * 3600
ON_WINDOWS = os.name == "nt"


class Listed(NamedTuple):
    size: int
    stamp: str
    """Changes whenever the file is written again."""


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._drafts = root / DRAFTS
        self._has_existed = False

    def create(self) -> None:
        self._drafts.mkdir(parents=True, exist_ok=True)
        self._has_existed = True

    @contextmanager
    def writing(self, key: str) -> Iterator[Path]:
        if not self._has_existed:
            self.create()
        elif not self._drafts.is_dir():
            # A root made in place of an unmounted volume would lose its files at the remount.
            raise OSError("its folder has gone (to go on without its files, restart Tenfold)")
        draft, path = self._drafts / uuid4().hex, self.root / key
        try:
            yield draft
            _flush(draft)
            _make_durably(path.parent)
            _publish(draft, path)
            _flush_folder(path.parent)
        finally:
            draft.unlink(missing_ok=True)

    def local(self, key: str) -> Path:
        path = self.root / key
        path.stat()
        self._has_existed = True
        return path

    def exists(self, key: str) -> bool:
        return (self.root / key).exists()

    def remove(self, key: str) -> None:
        path = self.root / key
        with suppress(FileNotFoundError):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()

    def copy_out(self, key: str, path: Path) -> None:
        shutil.copyfile(self.root / key, path)

    def listing(self, folder: str) -> dict[str, Listed]:
        def unless_removed(error: OSError) -> None:
            if not isinstance(error, FileNotFoundError):
                raise error

        found = {}
        for parent, _, names in os.walk(self.root / folder, onerror=unless_removed):
            for name in names:
                with suppress(FileNotFoundError):
                    status = (path := Path(parent, name)).stat()
                    key = path.relative_to(self.root).as_posix()
                    found[key] = Listed(status.st_size, str(status.st_mtime_ns))
        return found

    def clear_abandoned_drafts(self) -> None:
        """By age, since locks may not work across hosts; and by the file system's own clock."""
        for draft in self._drafts.glob("*"):
            with suppress(FileNotFoundError, PermissionError):
                os.utime(self._drafts)
                if self._drafts.stat().st_mtime - draft.stat().st_mtime > ABANDONED_AFTER_SECONDS:
                    draft.unlink()


def _publish(draft: Path, path: Path) -> None:
    try:
        draft.replace(path)
    except PermissionError:
        # Windows will not replace a file that is open, as equal content from a rival may be.
        if not (path.exists() and filecmp.cmp(draft, path, shallow=False)):
            raise


def _make_durably(folder: Path) -> None:
    if not folder.is_dir():
        _make_durably(folder.parent)
        folder.mkdir(exist_ok=True)
        _flush_folder(folder.parent)


def _flush(path: Path, access: int = os.O_RDWR) -> None:
    descriptor = os.open(path, access)  # Windows syncs only what is open for writing.
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _flush_folder(folder: Path) -> None:
    if not ON_WINDOWS:  # There a folder cannot be opened.
        _flush(folder, os.O_RDONLY)


def unavailable(reason: str) -> TenfoldError:
    return TenfoldError(
        "store_unavailable",
        f"The store cannot be used: {reason}. Check TENFOLD_STORE_URL and the free space "
        "there and under TENFOLD_HOME, then try again.",
        status=503,
    )


@contextmanager
def reporting_faults() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise unavailable(error.strerror or str(error)) from error
