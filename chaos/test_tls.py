"""A password goes only to a server that has shown who it is."""

import shutil

import psycopg
import pytest
from sqlalchemy.exc import OperationalError

from harness.jobs import QUICK, noisy_table
from harness.servers import Postgres, TlsRedis, certificate, wait_for
from tenfold.db.database import Database
from tenfold.settings import Settings
from tenfold_workers.broker import Broker


@pytest.mark.parametrize(
    ("name", "query", "is_trusted"),
    [
        ("localhost", "", False),
        ("another.test", "", False),
        ("another.test", "?ssl_ca_certs={}", False),
        ("localhost", "?ssl_check_hostname=false", False),
        ("localhost", "?ssl_ca_certs={}", True),
        ("another.test", "?ssl_cert_reqs=none", True),
    ],
)
def test_redis_is_verified(needs_servers, name, query, is_trusted):
    with TlsRedis(name) as redis, redis.client() as client:
        client.execute_command("ACL SETUSER tenfold on >secret ~* &* +@all")
        url = f"rediss://tenfold:secret@localhost:{redis.tls_port}/0"
        broker = Broker(Settings(broker_url=url + query.format(redis.certificate)))
        broker.publish(["default"])
        assert broker.is_reachable() == bool(client.keys()) == is_trusted
        broker.app.close()


def test_a_job_runs_over_redis_with_tls(postgres_url, start_service):
    with TlsRedis() as redis:
        url = f"rediss://localhost:{redis.tls_port}/0?ssl_ca_certs={redis.certificate}"
        service = start_service(database_url=postgres_url, broker_url=url, slots=1)
        service.evaluate(noisy_table(), models=[QUICK])
        with redis.client() as client:
            wait_for(lambda: any(each["cmd"] == "brpop" for each in client.client_list()))
        assert not service.events("broker_unreachable")


def test_postgres_gets_a_clear_password_only_once_verified(needs_servers):
    postgres = Postgres()
    pem, key = certificate(postgres.folder)
    other, _ = certificate(postgres.folder, "another.test")
    data = postgres.folder / "data"
    (data / "server.key").touch(0o600)
    (data / "server.key").write_bytes(key.read_bytes())
    (data / "server.crt").write_bytes(pem.read_bytes())
    shutil.chown(data / "server.key", data.owner())
    (data / "postgresql.auto.conf").write_text("ssl = on\n")
    methods = {"postgres": "trust", "clear": "password", "hashed": "scram-sha-256"}
    rules = [f"host all {user} 127.0.0.1/32 {method}\n" for user, method in methods.items()]
    (data / "pg_hba.conf").write_text("".join(rules))

    def connects(user, query=""):
        url = f"postgresql://{user}:secret@localhost:{postgres.port}/postgres?{query}"
        engine = Database(Settings(database_url=url)).engine
        try:
            engine.connect().close()
        except OperationalError:
            return False
        engine.dispose()
        return True

    with postgres:
        postgres.sql("CREATE USER clear PASSWORD 'secret'; CREATE USER hashed PASSWORD 'secret'")
        psycopg.connect(postgres.url().replace("postgres@", "clear:secret@")).close()
        assert connects("hashed")
        assert not connects("clear")
        assert not connects("clear", "sslmode=require")
        assert not connects("hashed", f"sslrootcert={other}")
        assert connects("clear", f"sslrootcert={pem}")
