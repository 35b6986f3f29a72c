"""Backing up: the rows of one moment, then their files, less what has been deleted since."""

import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pyarrow as pa
from filelock import FileLock, Timeout
from sqlalchemy import Connection, bindparam, delete, select

from tenfold import __version__
from tenfold.db.clock import database_now
from tenfold.db.database import Database
from tenfold.db.tables import datasets, folds, jobs, snapshots
from tenfold.jobs.datasets import UNUSED
from tenfold.settings import Settings
from tenfold.spec.problem import TenfoldError
from tenfold.storage.store import Store
from tenfold_migrations import require_current
from tenfold_service.backups import rows
from tenfold_service.backups.archive import (
    STORE_FOLDERS,
    Archive,
    Manifest,
    Saved,
    failed,
    reporting_disk_faults,
    some_of,
)


def back_up(settings: Settings, folder: Path) -> Manifest:
    archive, earlier = Archive(folder), None
    with reporting_disk_faults(), rows.opened(settings) as live:
        require_current(live)
        with _sole_use(archive) as work:
            with suppress(TenfoldError):
                earlier = archive.read_manifest()
            with rows.backup_database(work) as copy:
                with rows.one_moment(live) as source, copy.writing() as target:
                    taken_at = database_now(source)
                    rows.copy_rows(source, target)
                    _check_rows(rows.count_rows(source), rows.count_rows(target), earlier)
                with copy.reading() as connection:
                    is_wanted = _Wanted(connection)
                fetched = _save_files(Store(settings), is_wanted, archive, earlier, work)
                with copy.writing() as connection:
                    _drop_deleted(live, connection)
                    files = _check_files(connection, fetched)
                    counts = rows.count_rows(connection)
                _check_database(copy)
            database = archive.add(work / rows.DATABASE_FILE)
            manifest = Manifest(
                version=__version__, taken_at=taken_at, rows=counts, database=database, files=files
            )
            archive.commit(manifest)
    return manifest


@contextmanager
def _sole_use(archive: Archive) -> Iterator[Path]:
    """Yields an empty folder to work in."""
    archive.root.mkdir(mode=0o700, parents=True, exist_ok=True)
    archive.root.chmod(0o700)
    try:
        held = FileLock(archive.root / "lock", mode=0o600).acquire(timeout=0)
    except Timeout:
        raise failed(f"Another backup is being written to {archive.root.parent}.") from None
    with held:
        shutil.rmtree(work := archive.root / "work", ignore_errors=True)
        work.mkdir()
        try:
            yield work
        finally:
            shutil.rmtree(work, ignore_errors=True)


def _check_rows(found: dict[str, int], copied: dict[str, int], earlier: Manifest | None) -> None:
    def was_used(counts: dict[str, int]) -> bool:
        return any(counts.get(name) for name in rows.USERS_TABLES)

    if found != copied:
        raise failed("The copy of the database lacks rows.")
    if earlier and was_used(earlier.rows) and not was_used(found):
        raise failed(
            "This deployment is empty, and the backup in that folder is not. Check "
            "TENFOLD_HOME and TENFOLD_DATABASE_URL, or back up to another folder."
        )


class _Wanted:
    """The files that rows name, and all else in their jobs' folders."""

    def __init__(self, connection: Connection) -> None:
        self.named, self._folders = rows.named_files(connection), rows.prepared_jobs(connection)

    def __call__(self, key: str) -> bool:
        is_hidden = "/." in key  # Left by a file manager or by NFS.
        return key in self.named or (
            "/".join(key.split("/")[:2]) in self._folders and not is_hidden
        )


def _save_files(
    store: Store, is_wanted: _Wanted, archive: Archive, earlier: Manifest | None, work: Path
) -> dict[str, Saved | None]:
    """None for a file that is gone or damaged, which matters only if its job is still there."""
    # No file leaves a job that is still there, so one that the last backup had must be found.
    files: dict[str, Saved | None] = dict.fromkeys(earlier.files if earlier else ())
    listed = {key: file for top in STORE_FOLDERS for key, file in store.listing(top).items()}
    for key in filter(is_wanted, listed):
        saved = earlier.files.get(key) if earlier else None
        if not (saved and (saved.size, saved.stamp) == listed[key] and archive.is_intact(saved)):
            is_whole = _fetch(store, key, path := work / "file")
            saved = archive.add(path, listed[key].stamp) if is_whole else None
        files[key] = saved
    return files


def _fetch(store: Store, key: str, path: Path) -> bool:
    try:
        store.copy_out(key, path)
    except TenfoldError as error:
        if error.problem.code != "store_file_missing":
            raise
        return False
    # Both formats end in an index, so one that is cut short does not open.
    if key.endswith(".arrow"):
        try:
            with pa.OSFile(str(path)) as file:
                pa.ipc.open_file(file)
        except (pa.ArrowInvalid, OSError):
            return False
    return not key.endswith(".npz") or zipfile.is_zipfile(path)


def _drop_deleted(live: Database, copy: Connection) -> None:
    """Files go only after what names them. So whatever is still there had its files all along."""
    with rows.one_moment(live) as connection:
        live_jobs = set(connection.scalars(select(jobs.c.seq)))
        live_datasets = set(connection.scalars(select(datasets.c.seq).where(~UNUSED)))
    for owner, alive, columns in (
        (jobs, live_jobs, (folds.c.job, jobs.c.seq)),
        (datasets, live_datasets, (datasets.c.seq,)),
    ):
        gone = [{"gone": seq} for seq in copy.scalars(select(owner.c.seq)) if seq not in alive]
        for column in columns if gone else ():
            copy.execute(delete(column.table).where(column == bindparam("gone")), gone)
    copy.execute(delete(snapshots).where(snapshots.c.key.not_in(select(datasets.c.snapshot))))


def _check_files(copy: Connection, files: dict[str, Saved | None]) -> dict[str, Saved]:
    is_wanted = _Wanted(copy)
    wanted = dict.fromkeys(is_wanted.named) | {key: files[key] for key in filter(is_wanted, files)}
    if lost := sorted(key for key, saved in wanted.items() if saved is None):
        raise failed(
            f"These are missing from the store, or cut short: {some_of(lost)}. Check "
            "TENFOLD_STORE_URL. Otherwise upload the dataset again, or delete the job. "
            "Any earlier backup in that folder is as it was."
        )
    return {key: saved for key, saved in wanted.items() if saved}


def _check_database(copy: Database) -> None:
    with copy.reading() as connection:
        if connection.exec_driver_sql("PRAGMA integrity_check").scalar() != "ok":
            raise failed("The copy of the database is damaged. Check the disk that it is on.")
        # One file, with no log beside it.
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
