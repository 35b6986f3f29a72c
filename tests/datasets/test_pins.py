"""A source that is pinned by its hash keeps the rows that it was first read as."""

from tenfold.datasets import snapshots
from tenfold.jobs.database import Database
from tenfold.jobs.datasets import add_read, find_read
from tenfold.jobs.deployment import Deployment
from tenfold_migrations import migrate


def test_a_pin_keeps_its_snapshot_when_a_newer_reader_reads_the_same_bytes(read, monkeypatch):
    old = read.upload("x,y\n1,2\n").model_copy(update={"read": None})
    monkeypatch.setattr(snapshots, "READER_VERSION", snapshots.READER_VERSION + 1)
    new = read.upload("x,y\n1,2\n")
    migrate(database := Database(read.settings))
    deployment = Deployment(read.settings, database, read.store, None)
    ref = {"uri": "/data/a.csv", "sha256": old.sha256}
    with deployment.changing() as connection:
        first, second, third = (
            add_read(connection, deployment, "p", ref, s) for s in (old, new, new)
        )
        pinned = find_read(connection, "p", ref)
    assert first != second == third
    assert (pinned.snapshot, pinned.read) == (old.key, None)
