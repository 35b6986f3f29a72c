"""Postgres and Redis change primaries under a running job."""

import time

import pytest

from harness.chaos import Servers
from harness.servers import wait_for
from harness.service import Service
from harness.trials import Trial, with_faulty_plugin


@pytest.fixture(scope="module")
def servers(needs_servers):
    with Servers() as servers:
        yield servers


@pytest.fixture(scope="module")
def service(servers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("failovers")
    with Service(folder, lease_seconds=3, **servers.urls, **with_faulty_plugin(folder)) as service:
        yield service


def readiness(service):
    return service.http.get("/readyz").json().get("code", "ready")


def check_messages_flow(service, redis):
    """Jobs would end without them too, as idle workers look in the database."""
    with redis.client() as client:
        wait_for(lambda: any(each["cmd"] == "brpop" for each in client.client_list()))
        client.config_resetstat()
        for _ in range(3):  # Each pooled connection to the old primary loses one message.
            Trial(service, seconds=0).check()
        assert client.info("commandstats")["cmdstat_lpush"]["calls"]
        wait_for(lambda: not client.llen("tenfold"))


def test_postgres_fails_over_and_the_old_primary_is_still_first_in_the_url(service, servers):
    trial = Trial(service).midway()
    servers.fail_postgres_over()
    assert servers.standby.sql("SELECT pg_is_in_recovery()") == [(True,)]
    wait_for(lambda: readiness(service) == "ready")
    trial.check()
    Trial(service, seconds=0).check()


def test_a_primary_turns_read_only_and_keeps_its_connections(service, servers):
    trial = Trial(service).midway()
    servers.postgres.sql("ALTER SYSTEM SET default_transaction_read_only = on")
    servers.postgres.sql("SELECT pg_reload_conf()")
    try:
        wait_for(lambda: readiness(service) == "database_unavailable", 10)
        time.sleep(2)
        assert readiness(service) == "database_unavailable"
    finally:
        servers.postgres.sql("ALTER SYSTEM RESET default_transaction_read_only")
        servers.postgres.sql("SELECT pg_reload_conf()")
    wait_for(lambda: readiness(service) == "ready")
    trial.check()


def test_redis_is_a_replica_for_a_while(service, servers):
    running = Trial(service).midway()
    with servers.redis.as_replica():
        accepted = Trial(service, seconds=0)
        assert readiness(service) == "broker_unavailable"
        time.sleep(4)
    running.check()
    accepted.check()
    check_messages_flow(service, servers.redis)


def test_redis_fails_over(service, servers):
    running = Trial(service).midway()
    servers.fail_redis_over()
    running.check()
    check_messages_flow(service, servers.redis)
    assert readiness(service) == "ready"
