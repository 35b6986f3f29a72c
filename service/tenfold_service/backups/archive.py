"""A backup on disk: files named by their hashes, and a manifest that is replaced last."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, StringConstraints, ValidationError

from tenfold.spec.dataset import Sha256
from tenfold.spec.problem import TenfoldError
from tenfold.storage.store.folder import Folder

OWN_FOLDER = "tenfold-backup"
MANIFEST = "manifest.json"
STORE_FOLDERS = ("snapshots", "jobs")
Key = Annotated[str, StringConstraints(pattern=r"^(snapshots|jobs)(/[^./\\][^/\\]*)+$")]


class Saved(BaseModel):
    sha256: Sha256
    size: int
    stamp: str = ""
    """The store's, by which the next backup knows that it need not fetch the file again."""


class Manifest(BaseModel):
    format: Literal[1] = 1
    version: str
    taken_at: datetime
    rows: dict[str, int]
    database: Saved
    files: dict[Key, Saved]

    @property
    def everything(self) -> dict[str, Saved]:
        return {"the database": self.database, **self.files}

    def summary(self) -> str:
        counts = ", ".join(f"{name}: {self.rows[name]:,}" for name in ("jobs", "datasets"))
        megabytes = sum(saved.size for saved in self.everything.values()) / 1e6
        return (
            f"the deployment as of {self.taken_at:%F %T} UTC "
            f"({counts}, files: {len(self.files):,}, {megabytes:,.1f} MB)"
        )


class Archive:
    def __init__(self, folder: Path) -> None:
        # A folder of its own, so that it never prunes, or sets the rights of, anything else.
        is_own = folder.name == OWN_FOLDER and (folder / MANIFEST).exists()
        self.root = folder if is_own else folder / OWN_FOLDER
        self._folder = Folder(self.root)

    def path_of(self, saved: Saved) -> Path:
        return self.root / "files" / saved.sha256

    def is_intact(self, saved: Saved) -> bool:
        path = self.path_of(saved)
        return path.is_file() and digest_of(path) == saved.sha256

    def add(self, path: Path, stamp: str = "") -> Saved:
        """Moves a file in."""
        saved = Saved(sha256=digest_of(path), size=path.stat().st_size, stamp=stamp)
        with self._writing(f"files/{saved.sha256}") as draft:
            path.replace(draft)
        return saved

    def read_manifest(self) -> Manifest:
        try:
            return Manifest.model_validate_json((self.root / MANIFEST).read_bytes())
        except FileNotFoundError:
            raise TenfoldError("no_backup", f"{self.root.parent} holds no backup.") from None
        except ValidationError:
            raise failed(f"{self.root / MANIFEST} is damaged, or is a newer Tenfold's.") from None

    def commit(self, manifest: Manifest) -> None:
        """Until the manifest is replaced, the backup before is whole."""
        with self._writing(MANIFEST) as draft:
            draft.write_bytes(manifest.model_dump_json(indent=1).encode())
        wanted = {saved.sha256 for saved in manifest.everything.values()}
        for path in (self.root / "files").iterdir():
            if path.name not in wanted:
                path.unlink()
        self._folder.clear_abandoned_drafts()

    @contextmanager
    def _writing(self, key: str) -> Iterator[Path]:
        with self._folder.writing(key) as draft:
            yield draft
            draft.chmod(0o600)


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def failed(detail: str) -> TenfoldError:
    return TenfoldError("backup_failed", detail, status=500)


def some_of(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")


@contextmanager
def reporting_disk_faults() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise failed(f"A file cannot be read or written: {error}.") from error
