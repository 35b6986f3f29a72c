"""What the operator's URLs and path prefix come to mean. `chaos/` tries them on real servers."""

import ssl
import subprocess
import sys
from urllib.parse import quote

import pytest
from pydantic import ValidationError

from tenfold.postgres import postgres_url
from tenfold.settings import Settings
from tenfold_workers.broker import Broker


@pytest.mark.parametrize(
    "wrong",
    [
        {"broker_url": "rediss://queue/0?ssl_cert_reqs=true"},
        {"broker_url": "redis://one,two/0"},
        {"path_prefix": "/jobs"},
        {"path_prefix": "https://example.test/tenfold"},
        {"path_prefix": "/a/../b"},
    ],
)
def test_refusals(wrong):
    with pytest.raises(ValidationError):
        Settings(**wrong)


@pytest.mark.parametrize("password", ["hidden;x", "x[hidden]x", "hidden\uff0fx"])
def test_a_password_that_breaks_the_brokers_url_is_refused_unseen(password):
    with pytest.raises(ValidationError, match="percent-encode") as refusal:
        Settings(broker_url=f"redis://:{password}@queue/0")
    assert "hidden" not in str(refusal.value)
    encoded = Settings(broker_url=f"redis://:{quote(password)}@queue/0")
    assert Broker(encoded).app.connection_for_write().password == password


@pytest.mark.parametrize("typed", ["ml/tenfold", "/ml/tenfold/", "/ml/tenfold"])
def test_a_prefix_however_it_is_typed(typed):
    assert Settings(path_prefix=typed).path_prefix == "/ml/tenfold"


def test_several_hosts():
    text = "postgres://me:a,b%40@one,two:6432,[::1]:7/db?application_name=x"
    url = postgres_url(Settings(database_url=text).database_url.get_secret_value())
    assert (url.username, url.password, url.database) == ("me", "a,b@", "db")
    assert (url.query["host"], url.query["port"]) == ("one,two,::1", "5432,6432,7")
    assert url.query["application_name"] == "x"


@pytest.mark.parametrize(
    ("query", "mode", "allowed"),
    [
        ("", None, "!password"),
        ("sslmode=require", "require", "!password"),
        ("sslmode=verify-full", "verify-full", None),
        ("sslrootcert=/ca.pem", "verify-full", None),
        ("require_auth=password", None, "password"),
    ],
)
def test_a_clear_password_needs_a_verified_server(query, mode, allowed):
    options = postgres_url(f"postgresql://me:secret@db/db?{query}").query
    assert (options.get("sslmode"), options.get("require_auth")) == (mode, allowed)


def test_the_broker_is_the_one_in_the_settings_and_is_verified(monkeypatch):
    monkeypatch.setenv("CELERY_BROKER_URL", "redis://127.0.0.1:2")
    connection = Broker(Settings(broker_url="rediss://127.0.0.1:1")).app.connection_for_write()
    assert connection.port == 1
    assert connection.ssl == {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}


def test_the_embedded_set_up_loads_no_servers_driver():
    code = "import sys, tenfold_service.runtime, tenfold_service.server; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"psycopg", "redis"} & set(loaded)
