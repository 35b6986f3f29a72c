"""PgBouncer in transaction mode, as the database and as a source."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from harness.jobs import QUICK, noisy_table
from harness.servers import PgBouncer
from tenfold.datasets.sources.connections import connected
from tenfold.db.database import Database
from tenfold.settings import Settings
from tenfold_migrations import migrate, require_current

LEFT_IN_SESSION = """
    SELECT name FROM pg_settings WHERE source = 'session'
        AND name NOT IN ('client_encoding', 'application_name')
    UNION ALL SELECT name FROM pg_prepared_statements
    UNION ALL SELECT pg_listening_channels()
    UNION ALL SELECT locktype FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
"""


@pytest.fixture
def pooled_url(postgres, postgres_url):
    with PgBouncer(postgres) as pooler:
        yield pooler.url(postgres_url)


def left_in_sessions(url):
    with psycopg.connect(url, autocommit=True, prepare_threshold=None) as connection:
        return {row for _ in range(12) for row in connection.execute(LEFT_IN_SESSION)}


def test_many_jobs_at_once_leave_nothing_in_a_session(pooled_url, redis, start_service):
    urls = {"database_url": pooled_url, "broker_url": redis.new_database()}
    service = start_service(**urls, connections__sales=pooled_url)
    service.sql("CREATE TABLE sales AS SELECT x, 2.5 * x AS y FROM generate_series(1, 200) AS x")
    uploaded = service.request(noisy_table(), models=[QUICK], cache=False)
    source = {"connection": "sales", "table": "sales", "target": "y"}
    queried = {"dataset": source, "models": [{"estimator": "LinearRegression"}], "metrics": ["r2"]}
    with ThreadPoolExecutor(8) as threads:
        *jobs, from_sql = threads.map(service.run, [uploaded] * 30 + [queried])
    assert all(job["results"][0]["scores"] == jobs[0]["results"][0]["scores"] for job in jobs)
    assert from_sql["results"][0]["scores"]["r2"]["value"] == pytest.approx(1)
    assert not service.events("unit_interrupted") + service.events("chore_failed")
    assert left_in_sessions(pooled_url) == set()


def test_migrations_race_and_a_frozen_transaction_is_still_limited(pooled_url):
    database = Database(Settings(database_url=pooled_url, lease_seconds=7))
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(migrate, [database] * 3))
    require_current(database)
    with database.writing() as connection:
        limit = connection.exec_driver_sql("SHOW idle_in_transaction_session_timeout").scalar()
    database.engine.dispose()
    assert limit == "7s"


def test_a_source_is_read_only_and_has_its_time_limit(pooled_url):
    settings = Settings(connections={"sales": pooled_url}, source_timeout_seconds=9)
    with connected("sales", settings) as connection:
        names = ("transaction_read_only", "statement_timeout")
        assert [connection.exec_driver_sql(f"SHOW {n}").scalar() for n in names] == ["on", "9s"]
    assert left_in_sessions(pooled_url) == set()
