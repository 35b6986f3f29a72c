"""Migrations, backups and retention."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from harness.jobs import QUICK, noisy_table
from harness.servers import free_port
from harness.service import TENFOLD, environment
from tenfold.db.database import Database
from tenfold.db.tables import metadata
from tenfold.jobs.tidying import tidy
from tenfold.settings import Settings
from tenfold.spec.problem import TenfoldError
from tenfold_migrations import migrate, require_current
from tenfold_workers.broker import connect


@pytest.fixture
def database(settings):
    database = Database(Settings(**settings))
    yield database
    database.engine.dispose()


def test_simultaneous_migrations_build_the_schema_that_the_code_expects(settings, database):
    with pytest.raises(TenfoldError, match="tenfold migrate"):
        require_current(database)

    def run_migrate(_):
        return subprocess.run([TENFOLD, "migrate"], env=environment(**settings)).returncode

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(run_migrate, range(3))) == [0, 0, 0]
    with database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_newer_database_is_refused(database):
    migrate(database)
    with database.writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    for start in (migrate, require_current):
        with pytest.raises(TenfoldError, match="newer Tenfold"):
            start(database)


@pytest.mark.parametrize(
    "url",
    [
        "mysql://u:hunter2@127.0.0.1/x",
        "postgresql://u:hunter2@127.0.0.1:{}/x",
        "postgresql://u:p@hunter2@127.0.0.1:{}/x",
        "postgresql://u:hunter2/x@127.0.0.1:{}/x",
    ],
)
def test_a_bad_database_url_is_reported_without_its_password(url, tmp_path):
    env = environment(home=tmp_path, database_url=url.format(free_port()))
    ended = subprocess.run([TENFOLD, "migrate"], env=env, capture_output=True, text=True)
    assert ended.returncode in (1, 2)
    assert ended.stderr.startswith("Error: ")
    assert "hunter2" not in ended.stderr


def test_retention_is_off_unless_set(start_service):
    service = start_service(slots=1)
    old, recent = (service.evaluate(noisy_table().head(n), models=[QUICK]) for n in (100, 150))
    service.sql(f"UPDATE jobs SET finished_at = '2020-01-01 00:00:00' WHERE id = '{old['id']}'")
    service.sql("UPDATE datasets SET created_at = '2020-01-01 00:00:00'")

    def after_tidying(**settings):
        deployment, _ = connect(Settings(home=service.settings["home"], **settings))
        tidy(deployment)
        deployment.database.engine.dispose()
        return [
            [each["id"] for each in service.items(f"/v1/{kind}")] for kind in ("jobs", "datasets")
        ]

    assert [len(ids) for ids in after_tidying()] == [2, 2]
    assert after_tidying(retention_days=30) == [[recent["id"]], [recent["dataset"]["id"]]]
    store = service.settings["home"] / "store"
    assert [each.name for each in (store / "jobs").iterdir()] == [recent["id"]]
    assert len(list((store / "snapshots").iterdir())) == 1
