"""Tables and queries, on Postgres and SQLite."""

from datetime import datetime

import pytest
from sqlalchemy import NullPool, create_engine, make_url, text

from harness.servers import free_port
from tenfold.datasets.sources import sql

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
        ({"query": "SELECT * FROM t WHERE id < 0"}, "empty_dataset", "no rows"),
        ({"table": "t", "read": {"header_row": 2}}, "option_has_no_effect", "header_row"),
    ):
        problem = reader.refusal(**{"connection": "db"} | ref)
        assert (problem.code, words in problem.detail) == (code, True), problem.detail


def test_a_name_may_hold_a_percent_sign(reader, url):
    with create_engine(url, poolclass=NullPool).begin() as connection:
        connection.execute(text('CREATE TABLE "top 5%s" ("share %" integer PRIMARY KEY)'))
        connection.execute(text('INSERT INTO "top 5%s" SELECT id FROM t'))
    found = reader.columns(reader.source(connection="db", table="top 5%s"))
    assert found == {"share %": TABLE["id"]}


def test_infinite_dates_are_missing(read, postgres_url):
    query = """SELECT d::date AS a, d::timestamp AS b, d::timestamptz AS c FROM (VALUES
        ('infinity'), ('-infinity'), ('0044-03-15 BC'), ('2024-01-02 00:00+00')) AS t (d)"""
    reader = read.with_settings(connections={"db": postgres_url})
    days = ("datetime", [datetime(2024, 1, 2), None, None, None])  # noqa: DTZ001
    assert reader.columns(reader.source(connection="db", query=query)) == dict.fromkeys("abc", days)


EVERY_TYPE = """CREATE TABLE t AS SELECT 'Zürich' AS city, date '2024-01-02' AS day,
    timestamptz '2024-01-02 05:30:00.5+01' AS at, timestamp '2024-01-02 05:30' AS local,
    ARRAY[timestamptz '2024-07-02 00:00+00'] AS ats, interval '1 day 2 hours' AS wait,
    0.1::float8 + 0.2::float8 AS x, '{"é": 1}'::json AS j, 'ab'::bytea AS raw"""
HASH_IN_0_1_0 = "366c39c8116e89f78a7088c0641ad5ffa3d33dc5361b4db6de387d1dc534db7d"


@pytest.mark.parametrize(
    ("encoding", "setting"),
    [
        ("UTF8", "TimeZone = UTC"),
        ("UTF8", "TimeZone = 'Asia/Kolkata'"),
        ("UTF8", "DateStyle = 'SQL, DMY'"),
        ("UTF8", "IntervalStyle = iso_8601"),
        ("SQL_ASCII", "extra_float_digits = -3"),
        ("LATIN1", "bytea_output = escape"),
    ],
)
def test_the_servers_settings_change_no_hash(read, postgres_url, encoding, setting):
    url = make_url(postgres_url)
    name = f"{url.database}_other"
    with create_engine(url, poolclass=NullPool, isolation_level="AUTOCOMMIT").connect() as server:
        server.exec_driver_sql(
            f"CREATE DATABASE {name} ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0"
        )
        server.exec_driver_sql(f"ALTER DATABASE {name} SET {setting}")
    url = url.set(database=name)
    run(url.update_query_dict({"client_encoding": "utf8"}), EVERY_TYPE)
    reader = read.with_settings(connections={"db": url.render_as_string(hide_password=False)})
    snapshot = reader.source(connection="db", table="t")
    assert snapshot.sha256 == HASH_IN_0_1_0
    assert reader.columns(snapshot)["city"] == ("category", ["Zürich"])


def test_a_query_keeps_the_servers_time_zone_and_order_of_dates(read, postgres_url):
    alter = f"ALTER DATABASE {make_url(postgres_url).database} SET"
    run(postgres_url, f"{alter} TimeZone = 'Asia/Seoul'", f"{alter} DateStyle = German")
    query = "SELECT (timestamptz '2024-02-02 20:00+00')::date AS a, date '03/02/2024' AS b"
    reader = read.with_settings(connections={"db": postgres_url})
    day = ("datetime", [datetime(2024, 2, 3)])  # noqa: DTZ001
    assert reader.columns(reader.source(connection="db", query=query)) == {"a": day, "b": day}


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
