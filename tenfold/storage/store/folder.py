"""Files in a folder, each of which appears whole or not at all."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from uuid import uuid4

from tenfold.spec.problem import TenfoldError

DRAFTS = ".drafts"
ABANDONED_AFTER_SECONDS = 24 * 3600


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root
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
            draft.replace(path)
            _flush(path.parent)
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

    @cached_property
    def _drafts(self) -> Path:
        """Removes abandoned drafts by age: locks may not work across hosts that share it."""
        drafts = self.root / DRAFTS
        for draft in drafts.glob("*"):
            with suppress(FileNotFoundError):
                if draft.stat().st_mtime < time.time() - ABANDONED_AFTER_SECONDS:
                    draft.unlink()
        return drafts


def _make_durably(folder: Path) -> None:
    if not folder.is_dir():
        _make_durably(folder.parent)
        folder.mkdir(exist_ok=True)
        _flush(folder.parent)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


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
