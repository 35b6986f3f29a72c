"""Which project holds which snapshot, and when its file can go."""

import json
from contextlib import suppress
from hashlib import sha256
from typing import Any
from uuid import uuid4

from sqlalchemy import Connection, delete, exists, insert, select, update

from tenfold.datasets.snapshots import (
    is_whole,
    remove_snapshot,
    snapshot_exists,
    snapshot_key,
    snapshot_store_key,
)
from tenfold.db.clock import database_now
from tenfold.db.database import Record, upsert
from tenfold.db.deployment import Deployment
from tenfold.db.paging import owned, page
from tenfold.db.tables import datasets, jobs, snapshots, trash
from tenfold.jobs.bounded import bounded
from tenfold.spec.dataset import Dataset, DatasetRef, ReadOptions, Snapshot
from tenfold.spec.job import Page
from tenfold.spec.problem import TenfoldError

VISIBLE = (
    select(datasets, *snapshots.c["sha256", "rows", "columns", "read"])
    .join_from(datasets, snapshots)
    .where(datasets.c.state != "deleted")
)
UNUSED = (datasets.c.state != "uploaded") & ~exists().where(jobs.c.dataset == datasets.c.seq)


def _hold(connection: Connection, deployment: Deployment, snapshot: Snapshot) -> None:
    """Lock the snapshot's row, then see that a delete of equal content has not taken its file."""
    hold = upsert(connection, snapshots).values(snapshot.model_dump())
    connection.execute(
        hold.on_conflict_do_update(index_elements=["key"], set_={"key": snapshot.key})
    )
    if not snapshot_exists(snapshot.key, deployment.store):
        detail = "The data was removed from the store while it was being added. Try again."
        raise TenfoldError("store_unavailable", detail, status=503)


def _add(connection: Connection, **columns: Any) -> Record:
    added = insert(datasets).values(id=uuid4().hex, created_at=database_now(connection), **columns)
    return connection.execute(added.returning(datasets.c.seq, datasets.c.id)).one()


def add_upload(deployment: Deployment, project: str, name: str, snapshot: Snapshot) -> Dataset:
    with deployment.changing() as connection:
        _hold(connection, deployment, snapshot)
        row = _add(connection, project=project, name=name, snapshot=snapshot.key, state="uploaded")
        return _described(find_dataset(connection, project, row.id))


def add_held(
    deployment: Deployment, project: str, name: str, sha256: str, options: ReadOptions
) -> Dataset:
    """As if those bytes were uploaded again. Another project's do not count, and never show."""
    key = snapshot_key(sha256, options)
    held = select(snapshots).where(
        snapshots.c.key == key,
        exists().where(datasets.c.snapshot == key, datasets.c.project == project, ~UNUSED),
    )
    with deployment.database.reading() as connection:
        row = connection.execute(held).first()
    if row is None or not bounded(deployment, is_whole, key):
        detail = "This project holds no file with that hash and those read options. Upload it."
        raise TenfoldError("not_found", detail, status=404)
    return add_upload(deployment, project, name, Snapshot.model_validate(row, from_attributes=True))


def _source_hash(ref: DatasetRef) -> str:
    stored = ref.to_json()
    source = [stored.get(name) for name in ("uri", "connection", "table", "query", "read")]
    return sha256(json.dumps(source, sort_keys=True).encode()).hexdigest()


def find_read(
    connection: Connection, project: str, ref: DatasetRef, key: str | None = None
) -> Record | None:
    """What an earlier job of this project read from the same source, with the pinned hash.

    If several versions of the reader have read those bytes, the latest one's table is taken, so
    that a job sent again never gets an older reading than it had.
    """
    query = VISIBLE.where(
        datasets.c.project == project,
        datasets.c.source == _source_hash(ref),
        snapshots.c.sha256 == ref.sha256,
    )
    if key:
        query = query.where(snapshots.c.key == key)
    latest = query.order_by(datasets.c.seq.desc()).with_for_update(of=datasets, read=True)
    return connection.execute(latest).first()


def add_read(
    connection: Connection,
    deployment: Deployment,
    project: str,
    ref: DatasetRef,
    snapshot: Snapshot,
) -> int:
    """Record what a job read from a source, once for each content."""
    _hold(connection, deployment, snapshot)
    known = find_read(connection, project, ref, snapshot.key)
    if known is None:
        known = _add(
            connection,
            project=project,
            name=ref.uri or f"{ref.connection}: {ref.table or 'query'}",
            snapshot=snapshot.key,
            state="read",
            source=_source_hash(ref),
        )
    return int(known.seq)


def find_dataset(connection: Connection, project: str, id_: str, hold: bool = False) -> Record:
    """With `hold`, it cannot be deleted until the transaction ends."""
    query = VISIBLE.with_for_update(of=datasets, read=True) if hold else VISIBLE
    return owned(connection, query, datasets, project, id_)


def _described(row: Record) -> Dataset:
    return Dataset.model_validate(row, from_attributes=True)


def get_dataset(deployment: Deployment, project: str, dataset_id: str) -> Dataset:
    with deployment.database.reading() as connection:
        return _described(find_dataset(connection, project, dataset_id))


def list_datasets(
    deployment: Deployment, project: str, limit: int, cursor: str | None
) -> Page[Dataset]:
    with deployment.database.reading() as connection:
        query = VISIBLE.where(datasets.c.project == project)
        rows, next_cursor = page(connection, query, [datasets.c.seq], limit, cursor)
    return Page(items=[_described(row) for row in rows], next_cursor=next_cursor)


def delete_dataset(deployment: Deployment, project: str, dataset_id: str) -> None:
    """Hides it at once. Its file stays while a job uses it."""
    with deployment.changing() as connection:
        seq = find_dataset(connection, project, dataset_id).seq
        connection.execute(update(datasets).where(datasets.c.seq == seq).values(state="deleted"))
    if not deployment.store.is_remote:  # A caller never waits on S3: tidying frees its files.
        with suppress(TenfoldError):
            free_if_unused(deployment, seq)


def free_if_unused(deployment: Deployment, seq: int) -> None:
    """The rows go before the file, so that a failure between the two leaves no row without it."""
    with deployment.database.reading() as connection:
        key = connection.scalar(select(datasets.c.snapshot).where(datasets.c.seq == seq, UNUSED))
    if key is None:
        return
    with deployment.changing() as connection:
        # With both locks held, no job or upload can take up the snapshot unseen.
        connection.execute(select(snapshots.c.key).filter_by(key=key).with_for_update())
        connection.execute(select(datasets.c.seq).filter_by(seq=seq).with_for_update())
        connection.execute(delete(datasets).where(datasets.c.seq == seq, UNUSED))
        unnamed = (snapshots.c.key == key) & ~exists().where(datasets.c.snapshot == key)
        if not connection.execute(delete(snapshots).where(unnamed)).rowcount:
            return
        owed = upsert(connection, trash).values(folder=snapshot_store_key(key), due=0)
        connection.execute(owed.on_conflict_do_update(index_elements=["folder"], set_={"due": 0}))
    free_if_unrecorded(deployment, key)


def free_if_unrecorded(deployment: Deployment, key: str) -> None:
    """Removes a snapshot's file unless it has a row, and takes it off the list of trash."""
    snapshot_exists(key, deployment.store)  # If the store has stalled, find out with no lock held.
    with deployment.changing() as connection:
        # A row of its own, never committed, is the lock that a writer of equal content waits for.
        blank = upsert(connection, snapshots).values(key=key, sha256="", rows=0, columns=[])
        if connection.scalar(blank.on_conflict_do_nothing().returning(snapshots.c.key)):
            connection.execute(delete(snapshots).filter_by(key=key))
            remove_snapshot(key, deployment.store)
        connection.execute(delete(trash).filter_by(folder=snapshot_store_key(key)))
