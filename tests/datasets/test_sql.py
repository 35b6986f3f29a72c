"""Tables and queries, on Postgres and SQLite."""

from datetime import datetime

import pytest
from sqlalchemy import NullPool, create_engine

from tenfold.datasets.sources import sql
from tests.support.servers import free_port

ROWS = ["(10, 0.1, 'b')", "(2, 1.234, 'a')", "(3, NULL, 'b')", "(1, 1e-12, 'b')"]
TABLE = {
    "id": ("number", [1, 2, 3, 10]),
    "x": ("number", [1e-12, 1.234, None, 0.1]),
    "y": ("category", ["b", "a", "b", "b"]),
}


def run(url, *statements):
    with create_engine(url, poolclass=NullPool).begin() as connection:
        return [connection.exec_driver_sql(each).rowcount for each in statements]


def fill(url, rows):
    run(url, "DELETE FROM t", f"INSERT INTO t VALUES {', '.join(rows)}")


@pytest.fixture(params=["postgres", "sqlite"])
def url(request, tmp_path):
    is_sqlite = request.param == "sqlite"
    url = f"sqlite:///{tmp_path}/a b.db" if is_sqlite else request.getfixturevalue("postgres_url")
    run(url, "CREATE TABLE t (id integer, x double precision, y text)")
    fill(url, ROWS)
    return url


@pytest.fixture
def reader(read, url):
    return read.with_settings(connections={"db": url})


def test_a_table_and_a_query_give_the_same_snapshot(reader):
    snapshot = reader.source(connection="DB", table="t")
    assert reader.columns(snapshot) == TABLE
    query = "-- all; of it\nSELECT * FROM t WHERE y NOT LIKE '%;:z' /* ; */ ;\n"
    assert reader.source(connection="db", query=query, sha256=snapshot.sha256) == snapshot


def test_row_order_in_the_database_changes_nothing(reader, url):
    endings = ("", "ORDER BY random()", "ORDER BY y DESC", "order by t.y limit 2;", "LIMIT 2")
    refs = [{"table": "t"}, *({"query": f"SELECT * FROM t {ending}"} for ending in endings)]
    before = [reader.source(connection="db", **ref) for ref in refs]
    fill(url, ROWS[::-1])
    assert [reader.source(connection="db", **ref) for ref in refs] == before
    assert [reader.columns(each)["id"][1] for each in before[3:]] == [[1, 3, 10, 2], [2, 1], [1, 2]]
    fill(url, ROWS[1:])
    assert (
        reader.refusal(connection="db", table="t", sha256=before[0].sha256).code
        == "sha256_mismatch"
    )


def test_a_primary_key_or_an_unselected_column_orders_the_rows(reader, url):
    run(url, 'CREATE TABLE "My t" (y text, id integer PRIMARY KEY)')
    run(url, 'INSERT INTO "My t" SELECT y, id FROM t')
    schema = "main" if url.startswith("sqlite") else "public"
    for ref in ({"table": f"{schema}.My t"}, {"query": 'SELECT y FROM "My t" ORDER BY "id"'}):
        assert reader.columns(reader.source(connection="db", **ref))["y"] == TABLE["y"]


WRITES = [
    "DELETE FROM t",
    "SELECT 1; DELETE FROM t",
    "COMMIT; DELETE FROM t",
    "WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone",
    "WITH a AS (SELECT 1) DELETE FROM t",
    "SELECT * INTO copied FROM t",
    "ATTACH '{folder}/new.db' AS new",
    "VACUUM INTO '{folder}/new.db'",
]


def test_the_database_itself_refuses_to_write(reader, tmp_path, monkeypatch):
    queries = [query.format(folder=tmp_path) for query in WRITES]
    codes = {reader.refusal(connection="db", query=query).code for query in queries}
    assert codes == {"invalid_query", "query_failed"}
    monkeypatch.setattr(sql, "check", lambda *_: None)
    assert {reader.refusal(connection="db", query=each).code for each in queries} == {
        "query_failed"
    }
    assert reader.columns(reader.source(connection="db", table="t")) == TABLE
    assert not (tmp_path / "new.db").exists()


def test_a_function_cannot_write_on_postgres(read, postgres_url):
    run(postgres_url, "CREATE SEQUENCE s")
    reader = read.with_settings(connections={"db": postgres_url})
    assert "read-only" in reader.refusal(connection="db", query="SELECT nextval('s')").detail


def test_an_endless_query_meets_a_limit(read, url):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"
    brief = read.with_settings(connections={"db": url}, source_timeout_seconds=0.3)
    assert brief.refusal(connection="db", query=endless.format("max(i)")).code == "source_timeout"
    small = read.with_settings(connections={"db": url}, max_dataset_bytes=10_000)
    assert small.refusal(connection="db", query=endless.format("i")).code == "dataset_too_large"


def test_mistakes_get_a_message(reader, url):
    run(url, "CREATE VIEW sales AS SELECT * FROM t")
    assert reader.source(connection="db", table="sales").rows == 4
    for ref, code, words in (
        ({"connection": "dbs", "table": "t"}, "unknown_connection", "Did you mean 'db'?"),
        ({"table": "sale"}, "unknown_table", "Did you mean 'sales'?"),
        ({"table": "other.t"}, "unknown_table", "'other.t'"),
        ({"table": 't"; DELETE FROM t --'}, "unknown_table", "DELETE"),
        ({"query": "SELECT colour FROM t"}, "query_failed", "colour"),
        ({"query": "SELECT x, x FROM t"}, "duplicate_column", "'x'"),
        ({"query": "SELECT * FROM t WHERE id < 0"}, "empty_dataset", "no rows"),
        ({"table": "t", "read": {"header_row": 2}}, "option_has_no_effect", "header_row"),
    ):
        problem = reader.refusal(**{"connection": "db"} | ref)
        assert (problem.code, words in problem.detail) == (code, True), problem.detail


def test_postgres_types(read, postgres_url):
    query = """SELECT true AS b, 1.234::numeric AS n, 'NaN'::float8 AS gap, '00501' AS zip,
        date '2024-01-02' AS d, timestamptz '2024-01-02 05:30+05:30' AS at, '{"a": 1}'::json AS j,
        interval '1 minute' AS wait"""
    reader = read.with_settings(connections={"db": postgres_url})
    day = ("datetime", [datetime(2024, 1, 2)])  # noqa: DTZ001
    assert reader.columns(reader.source(connection="db", query=query)) == {
        "b": ("boolean", [True]),
        "n": ("number", [1.234]),
        "gap": ("number", [None]),
        "zip": ("category", ["00501"]),
        "d": day,
        "at": day,
        "j": ("category", ['{"a": 1}']),
        "wait": ("number", [60]),
    }


@pytest.mark.parametrize(
    ("broken", "code"),
    [
        ("postgresql://alice:hunter2@127.0.0.1:{port}/db", "source_unavailable"),
        ("sqlite:///{folder}/hunter2.db", "source_unavailable"),
        ("oracle://alice:hunter2@127.0.0.1/db", "unsupported_connection"),
        ("alice:hunter2", "unsupported_connection"),
    ],
)
def test_a_broken_connection_gives_away_no_secret(read, tmp_path, broken, code):
    reader = read.with_settings(
        connections={"db": broken.format(port=free_port(), folder=tmp_path)}
    )
    problem = reader.refusal(connection="db", table="t")
    assert problem.code == code
    assert not any(word in problem.detail for word in ("alice", "hunter2", "127.0.0.1"))
    assert list(tmp_path.iterdir()) == []
