"""Files on S3, with a bounded local cache that processes can share."""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from tenfold.storage.s3 import s3_filesystem
from tenfold.storage.store.folder import DRAFTS, Folder, unavailable

# A file this fresh is never evicted: another process may be about to open it.
IN_USE_SECONDS = 10
# The cache is measured each time that a process has added this share of the bound.
TRIM_AFTER_SHARE = 0.01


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
            with self._caching(key) as draft, _s3() as s3:
                s3.get_file(f"{self._url}/{key}", str(draft))
        return path

    def exists(self, key: str) -> bool:
        with _s3() as s3:
            return bool(s3.exists(f"{self._url}/{key}"))

    def remove(self, key: str) -> None:
        with suppress(FileNotFoundError), _s3() as s3:
            s3.rm(f"{self._url}/{key}", recursive=True)
        self._cache.remove(key)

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
            with suppress(FileNotFoundError):
                if path.stat().st_mtime == used_at:
                    path.unlink()
            excess -= size

    def _cached_files(self) -> Iterator[tuple[float, int, Path]]:
        for folder, _, names in os.walk(self._cache.root):
            for name in names if Path(folder).name != DRAFTS else ():
                with suppress(FileNotFoundError):
                    status = (path := Path(folder, name)).stat()
                    yield status.st_mtime, status.st_size, path


@contextmanager
def _s3() -> Iterator[Any]:
    s3, faults = s3_filesystem()
    try:
        yield s3
    except FileNotFoundError:
        raise
    except faults as error:
        raise unavailable(f"a request to S3 ended in a {type(error).__name__}") from None
