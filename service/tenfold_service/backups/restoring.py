"""Restoring: the files first and then the rows, so that no row ever lacks its file."""

import shutil
from pathlib import Path

from sqlalchemy import Connection, delete, func, select, update

from tenfold.db.columns import Clock
from tenfold.db.tables import jobs, trash, units
from tenfold.settings import Settings
from tenfold.spec.problem import TenfoldError
from tenfold.storage.store import Store
from tenfold_migrations import migrate
from tenfold_service.backups import rows
from tenfold_service.backups.archive import (
    STORE_FOLDERS,
    Archive,
    Manifest,
    digest_of,
    failed,
    reporting_disk_faults,
    some_of,
)


def check_backup(folder: Path) -> Manifest:
    archive = Archive(folder)
    with reporting_disk_faults():
        manifest = archive.read_manifest()
        bad = [name for name, saved in manifest.everything.items() if not archive.is_intact(saved)]
    if bad:
        raise _damaged(bad)
    return manifest


def _damaged(names: list[str]) -> TenfoldError:
    return failed(f"The backup is not whole. These are missing or changed: {some_of(names)}.")


def restore(settings: Settings, folder: Path) -> Manifest:
    archive, manifest, store = Archive(folder), check_backup(folder), Store(settings)
    # Tells the files of an interrupted restore, which may be run again, from a deployment's.
    under_way = f"restoring-{manifest.database.sha256}"
    with reporting_disk_faults(), rows.opened(settings) as live:
        migrate(live)
        with live.reading() as connection:
            _require_empty(connection)
        if not store.exists(under_way) and any(map(store.listing, STORE_FOLDERS)):
            raise _in_use("The store already holds files", "TENFOLD_STORE_URL")
        with live.writing() as connection:  # Or tidying would remove the files of a restored job.
            connection.execute(delete(trash))
        with store.scratch() as work:
            work.chmod(0o700)
            shutil.copyfile(archive.path_of(manifest.database), work / rows.DATABASE_FILE)
            with rows.backup_database(work) as copy, copy.reading() as source:
                if lost := sorted(rows.named_files(source) - manifest.files.keys()):
                    raise _damaged(lost)
                with store.writing(under_way) as path:
                    path.touch()
                _restore_files(archive, manifest, store, work)
                with live.writing() as target:
                    _restore_rows(source, target)
                    _resume_work(target, manifest)
        store.remove(under_way)
    return manifest


def _in_use(what: str, setting: str) -> TenfoldError:
    detail = f"{what}. A restore overwrites nothing: set {setting} to an empty one."
    return TenfoldError("deployment_not_empty", detail, status=409)


def _require_empty(connection: Connection) -> None:
    counts = rows.count_rows(connection)
    if held := [name.replace("api_", "API ") for name in rows.USERS_TABLES if counts[name]]:
        setting = "TENFOLD_HOME" if connection.dialect.name == "sqlite" else "TENFOLD_DATABASE_URL"
        raise _in_use(f"The database already holds {', '.join(held)}", setting)


def _restore_files(archive: Archive, manifest: Manifest, store: Store, work: Path) -> None:
    for key, saved in manifest.files.items():
        with store.writing(key) as path:
            shutil.copyfile(archive.path_of(saved), path)
        store.copy_out(key, read_back := work / "file")
        if digest_of(read_back) != saved.sha256:
            raise failed(f"The store gave back another {key} than it was given.")
    held = {key for top in STORE_FOLDERS for key in store.listing(top)}
    if lost := sorted(manifest.files.keys() - held):
        raise failed(f"Something removed {some_of(lost)} from the store. Stop it, and try again.")


def _restore_rows(source: Connection, target: Connection) -> None:
    on_postgres = target.dialect.name == "postgresql"
    if on_postgres:
        rows.allow_pauses(target)
        names = ", ".join(table.name for table in rows.TABLES)
        target.exec_driver_sql(f"LOCK TABLE {names} IN EXCLUSIVE MODE")
    _require_empty(target)  # Again, now that nobody else can write.
    for table in reversed(rows.TABLES):  # What idle processes have noted, such as counters.
        target.execute(delete(table))
    rows.copy_rows(source, target)
    if rows.count_rows(source) != rows.count_rows(target):
        raise failed("The restored database lacks rows.")
    for table in rows.TABLES if on_postgres else ():
        if (serial := table.autoincrement_column) is not None:
            sequence = func.pg_get_serial_sequence(table.name, serial.name)
            target.execute(select(func.setval(sequence, func.max(serial))))


def _resume_work(connection: Connection, manifest: Manifest) -> None:
    """Whoever held a lease is gone, and time spent in the backup counts against no job."""
    away = Clock() - manifest.taken_at.timestamp()
    timed = update(jobs).where(jobs.c.deadline.is_not(None))
    connection.execute(timed.values(deadline=jobs.c.deadline + away))
    connection.execute(update(units).values(due=units.c.due + away))
    connection.execute(update(units).filter_by(state="running").values(due=0))
