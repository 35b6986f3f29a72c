"""Where snapshots and predictions live: immutable files under keys, in a folder or on S3."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from tenfold.settings import Settings
from tenfold.spec.problem import TenfoldError
from tenfold.storage.store.bucket import Bucket
from tenfold.storage.store.folder import Folder, Listed, reporting_faults, unavailable

NOTES = "provisional"


class Store:
    """Keys are relative paths, such as `snapshots/ab12.arrow`."""

    def __init__(self, settings: Settings) -> None:
        url = settings.store_url or str(settings.home / "store")
        self._scratch = settings.home / "scratch"
        self._files: Bucket | Folder
        if url.startswith("s3://"):
            self._files = Bucket(url, settings.home / "cache", settings.cache_bytes)
        elif "://" not in (folder := url.removeprefix("file://")):
            self._files = Folder(Path(folder).expanduser().absolute())
        else:
            raise unavailable("it is neither a folder nor an s3:// URL")

    @property
    def is_remote(self) -> bool:
        return isinstance(self._files, Bucket)

    def create(self) -> None:
        with reporting_faults():
            self._files.create()

    @contextmanager
    def writing(self, key: str, provisional: bool = False) -> Iterator[Path]:
        """A path to write. On a clean exit the file is published, whole and durably.

        A `provisional` file is noted first, so that it can be freed if no row comes to name it.
        """
        with reporting_faults(), self._files.writing(_checked(key)) as path:
            yield path
            if provisional:
                with self._files.writing(f"{NOTES}/{key}") as note:
                    note.touch()

    def local(self, key: str) -> Path:
        """A local copy. Open it at once: a cached copy is only kept for sure for some seconds."""
        with _reading(key):
            return self._files.local(_checked(key))

    def copy_out(self, key: str, path: Path) -> None:
        """What the store itself holds, whatever the cache has."""
        with _reading(key):
            self._files.copy_out(_checked(key), path)

    def listing(self, folder: str) -> dict[str, Listed]:
        """By key, every file under the folder."""
        with reporting_faults():
            return self._files.listing(_checked(folder))

    def clear_abandoned(self) -> None:
        """Removes what killed processes had half written."""
        with reporting_faults():
            self._files.clear_abandoned_drafts()
            self._clear_abandoned_scratch()

    def exists(self, key: str) -> bool:
        with reporting_faults():
            return self._files.exists(_checked(key))

    def prefetched(self, keys: list[str], at_once: int = 32) -> Iterator[str]:
        """The same keys. On S3, each one's file has just been fetched, along with the next few."""
        for start in range(0, len(keys), at_once):
            some = keys[start : start + at_once]
            if isinstance(self._files, Bucket):
                with reporting_faults():
                    self._files.fetch([_checked(key) for key in some])
            yield from some

    def remove(self, key: str) -> None:
        """Removes a file, or a folder with all that it holds, if it is there."""
        with reporting_faults():
            self._files.remove(_checked(key))

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A temporary folder, locked so that one left by a killed process can be told apart."""
        folder = self._scratch / uuid4().hex
        with reporting_faults():
            self._scratch.mkdir(parents=True, exist_ok=True)
            self._clear_abandoned_scratch()
            with _owning(folder):
                folder.mkdir()
                yield folder

    def _clear_abandoned_scratch(self) -> None:
        for folder in filter(Path.is_dir, self._scratch.glob("*")):
            try:
                with _owning(folder, timeout=0):
                    pass
            except Timeout:
                continue


@contextmanager
def _reading(key: str) -> Iterator[None]:
    with reporting_faults():
        try:
            yield
        except FileNotFoundError:
            raise TenfoldError(
                "store_file_missing",
                f"The store has no file {key!r}. Check that the API and every worker "
                "have the same TENFOLD_STORE_URL.",
                status=500,
            ) from None


@contextmanager
def _owning(folder: Path, timeout: float = -1) -> Iterator[None]:
    lock = folder.with_suffix(".lock")
    with FileLock(lock, timeout=timeout, thread_local=False):
        try:
            yield
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            with suppress(PermissionError):  # Windows keeps it until the lock is let go.
                lock.unlink(missing_ok=True)


def _checked(key: str) -> str:
    key = key.removesuffix("/")
    if {"", ".", ".."} & set(key.split("/")) or "\\" in key:
        raise ValueError(f"A store key is a relative path; got {key!r}.")
    return key
