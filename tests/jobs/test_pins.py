"""A source that is pinned by its hash never gets an older reading than the project has."""

from tenfold.datasets import snapshots
from tenfold.db.database import Database
from tenfold.db.deployment import Deployment
from tenfold.jobs.datasets import add_read, find_dataset, find_read
from tenfold.spec.dataset import DatasetRef
from tenfold_migrations import migrate
from tests.datasets.support import Reader


def test_a_pin_takes_the_latest_reading_and_an_id_its_own(tmp_path, monkeypatch):
    read = Reader(tmp_path)
    old = read.upload("x,y\n1,2\n").model_copy(update={"read": None})
    monkeypatch.setattr(snapshots, "READER_VERSION", snapshots.READER_VERSION + 1)
    new = read.upload("x,y\n1,2\n")
    migrate(database := Database(read.settings))
    deployment = Deployment(read.settings, database, read.store, None)
    ref = DatasetRef(uri="/data/a.csv", sha256=old.sha256, target="y")
    with deployment.changing() as connection:
        add_read(connection, deployment, "p", ref, old)
        before = find_read(connection, "p", ref)
        first, second = (add_read(connection, deployment, "p", ref, new) for _ in range(2))
        after = find_read(connection, "p", ref)
        by_id = find_dataset(connection, "p", before.id)
    assert before.seq != first == second
    assert [each.snapshot for each in (before, after, by_id)] == [old.key, new.key, old.key]
