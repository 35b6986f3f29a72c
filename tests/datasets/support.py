import pytest

from tenfold.datasets.snapshots import open_snapshot, snapshot_file, snapshot_source
from tenfold.settings import Settings
from tenfold.spec.dataset import DatasetRef, ReadOptions
from tenfold.spec.problem import TenfoldError
from tenfold.storage.store import Store


class Reader:
    """Reads uploads and sources into a store of its own."""

    def __init__(self, home, **settings):
        self.settings = Settings(home=home, **settings)
        self.store = Store(self.settings)

    def with_settings(self, **settings):
        return Reader(self.settings.home, **settings)

    def upload(self, content, **options):
        with self.store.scratch() as folder:
            path = folder / "upload"
            path.write_bytes(content.encode() if isinstance(content, str) else content)
            return snapshot_file(path, "", ReadOptions(**options), self.store, self.settings)

    def source(self, **ref):
        return snapshot_source(DatasetRef(target="y", **ref), self.store, self.settings)

    def open(self, snapshot):
        return open_snapshot(snapshot.key, self.store)

    def __call__(self, content, **options):
        """Each column's type and values, by name."""
        return self.columns(self.upload(content, **options))

    def columns(self, snapshot):
        table = self.open(snapshot)
        return {each.name: (each.type, table[each.name].to_pylist()) for each in snapshot.columns}

    def problem(self, content, **options):
        """What is wrong with the first messy column of an upload that succeeds."""
        return next(
            each.problem for each in self.upload(content, **options).columns if each.problem
        )

    def refusal(self, content=None, **arguments):
        with pytest.raises(TenfoldError) as caught:
            self.source(**arguments) if content is None else self.upload(content, **arguments)
        return caught.value.problem
