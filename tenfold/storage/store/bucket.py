"""Files on S3, with a bounded local cache that processes can share."""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from tenfold.storage.s3 import s3_filesystem
from tenfold.storage.store.folder import DRAFTS, Folder, Listed, unavailable

# A file this fresh is never evicted: another process may be about to open it.
IN_USE_SECONDS = 10
# The cache is measured each time that a process has added this share of the bound.
TRIM_AFTER_SHARE = 0.01
KEYS_PER_DELETE = 1000
DELETE_PAUSES = (0, 0.1, 0.4)


class Bucket:
    def __init__(self, url: str, cache: Path, cache_bytes: int) -> None:
        self._url = url.rstrip("/")
        self._cache = Folder(cache / hashlib.sha256(self._url.encode()).hexdigest()[:16])
        self._cache_bytes = cache_bytes
        self._unmeasured_bytes = cache_bytes

    def create(self) -> None:
        """Only the cache: the bucket is the operator's to make."""
        self._cache.create()

    @contextmanager
    def writing(self, key: str) -> Iterator[Path]:
        with self._caching(key) as draft:
            yield draft
            with _s3() as s3:
                s3.put_file(str(draft), f"{self._url}/{key}")

    def fetch(self, keys: list[str]) -> None:
        """Into the cache, side by side. One that S3 lacks is left for `local` to report."""
        if missing := [key for key in keys if not (self._cache.root / key).exists()]:
            with suppress(FileNotFoundError), ExitStack() as stack:
                drafts = [str(stack.enter_context(self._caching(key))) for key in missing]
                with _s3() as s3:
                    s3.get([f"{self._url}/{key}" for key in missing], drafts)

    def local(self, key: str) -> Path:
        path = self._cache.root / key
        try:
            os.utime(path)
        except FileNotFoundError:
            with self._caching(key) as draft:
                self.copy_out(key, draft)
        return path

    def copy_out(self, key: str, path: Path) -> None:
        with _s3() as s3:
            s3.get_file(f"{self._url}/{key}", str(path))

    def listing(self, folder: str) -> dict[str, Listed]:
        root = self._url.removeprefix("s3://") + "/"
        with _s3() as s3:
            found = s3.find(root + folder, detail=True)
        return {
            name.removeprefix(root): Listed(entry["size"], entry.get("ETag", ""))
            for name, entry in found.items()
            if not name.endswith("/")  # Some tools mark a folder with an empty object.
        }

    def clear_abandoned_drafts(self) -> None:
        self._cache.clear_abandoned_drafts()

    def exists(self, key: str) -> bool:
        with _s3() as s3:
            return bool(s3.exists(f"{self._url}/{key}"))

    def remove(self, key: str) -> None:
        self._cache.remove(key)
        with _s3() as s3:
            bucket = s3.split_path(self._url)[0]
            names = [name.removeprefix(f"{bucket}/") for name in s3.find(f"{self._url}/{key}")]
            for start in range(0, len(names), KEYS_PER_DELETE):
                _delete(s3, bucket, names[start : start + KEYS_PER_DELETE])

    @contextmanager
    def _caching(self, key: str) -> Iterator[Path]:
        self.create()
        with self._cache.writing(key) as draft:
            yield draft
            draft.touch()  # A slow upload must not count as idle time.
            self._unmeasured_bytes += draft.stat().st_size
        if self._unmeasured_bytes >= TRIM_AFTER_SHARE * self._cache_bytes:
            self._unmeasured_bytes = 0
            self._trim()

    def _trim(self) -> None:
        """Evicts the least recently used. A process that has a file mapped keeps its pages."""
        files = sorted(self._cached_files())
        excess = sum(size for _, size, _ in files) - self._cache_bytes
        for used_at, size, path in files:
            if excess <= 0 or used_at > time.time() - IN_USE_SECONDS:
                break
            with suppress(FileNotFoundError, PermissionError):  # Windows keeps an open file.
                if path.stat().st_mtime == used_at:
                    path.unlink()
            excess -= size

    def _cached_files(self) -> Iterator[tuple[float, int, Path]]:
        for folder, _, names in os.walk(self._cache.root):
            for name in names if Path(folder).name != DRAFTS else ():
                with suppress(FileNotFoundError):
                    status = (path := Path(folder, name)).stat()
                    yield status.st_mtime, status.st_size, path


def _delete(s3: Any, bucket: str, names: list[str]) -> None:
    """S3 answers 200 and lists the keys that it has kept, a list that `s3fs` throws away."""
    for pause in DELETE_PAUSES:
        time.sleep(pause)
        asked = {"Objects": [{"Key": name} for name in names], "Quiet": True}
        errors = s3.call_s3("delete_objects", Bucket=bucket, Delete=asked).get("Errors", [])
        if not (names := [error["Key"] for error in errors]):
            return
    raise unavailable(f"S3 would not delete {names[0]} ({errors[0].get('Code')})")


@contextmanager
def _s3() -> Iterator[Any]:
    s3, faults = s3_filesystem()
    try:
        yield s3
    except FileNotFoundError:
        raise
    except faults as error:
        raise unavailable(f"a request to S3 ended in a {type(error).__name__}") from None
