"""Putting a small upload in a deployment, and seeing what its store holds."""

from harness.in_process import PROJECT
from harness.jobs import noisy_table
from tenfold.datasets.snapshots import snapshot_file
from tenfold.jobs.datasets import add_upload


def snapshot_of(deployment, table):
    with deployment.store.scratch() as folder:
        table.to_parquet(path := folder / "table.parquet", index=False)
        return snapshot_file(path, "", None, deployment.store, deployment.settings)


def upload(deployment, rows, table=None):
    table = (noisy_table() if table is None else table).head(rows)
    return add_upload(deployment, PROJECT, "table", snapshot_of(deployment, table)).id


def stored_files(deployment):
    store = deployment.store
    keys = [*store.listing("jobs"), *store.listing("snapshots")]
    return {key: store.local(key).read_bytes() for key in keys}
