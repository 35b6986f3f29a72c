import os
from contextlib import ExitStack
from itertools import count

import pytest

from harness.s3 import S3, new_bucket
from harness.servers import Postgres, Redis, servers_are_installed
from harness.service import Service

# Each starts a server, a browser or a service of the test's own.
SLOW_FIXTURES = {"needs_servers", "start_service", "s3_server", "browser"}
# These ask for such a fixture only as they run.
SLOW_PARAMETERS = [("service", "deployed"), ("settings", "postgres"), ("store_url", "s3")]
# Under tests/: those that start many processes or run many whole jobs.
SLOW_TESTS = (
    "automation/",
    "client/test_cross_validate.py",
    "client/test_hard_calls.py",
    "client/test_retries.py",
    "client/test_scripts.py",
    "datasets/test_fuzz.py",
    "evaluation/engines/test_hard_data.py",
    "evaluation/estimators/test_every_estimator.py",
    "evaluation/statistics/test_through_service.py",
    "evaluation/validation/test_auto_split.py",
    "jobs/test_upkeep.py",
    "project/test_compose.py",
    "project/test_manual.py",
    "schedules/",
    "service/api/test_access.py",
    "service/api/test_agreement.py",
    "service/api/test_hard_scores.py",
    "service/api/test_published_figures.py",
    "service/cli/test_manual.py",
    "service/cli/test_processes.py",
    "service/dashboard/test_keys.py",
    "upgrade/",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        given = item.callspec.params if hasattr(item, "callspec") else {}
        on_a_server = any(str(given.get(name)) == value for name, value in SLOW_PARAMETERS)
        is_listed = item.nodeid.removeprefix("tests/").startswith(SLOW_TESTS)
        if is_listed or on_a_server or SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def needs_servers():
    if not servers_are_installed():
        assert not os.environ.get("CI"), "CI needs Postgres and Redis installed"
        pytest.skip("Postgres or Redis is not installed, so only the embedded set-up is tested")


@pytest.fixture(scope="session")
def postgres(needs_servers):
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def redis(needs_servers):
    with Redis() as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    return postgres.new_database()


@pytest.fixture
def servers(postgres_url, redis):
    """Settings for an empty deployment on Postgres and Redis."""
    return {"database_url": postgres_url, "broker_url": redis.new_database()}


@pytest.fixture(params=["sqlite", "postgres"])
def settings(request, tmp_path):
    """Settings for an empty database of each kind."""
    on_postgres = request.param == "postgres"
    urls = {"database_url": request.getfixturevalue("postgres_url")} if on_postgres else {}
    return {"home": tmp_path, **urls}


@pytest.fixture
def start_service(tmp_path):
    """Starts a service of this test's own. That takes seconds, so prefer a shared one."""
    numbers = count()
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(
            Service(tmp_path / f"service-{next(numbers)}", **options)
        )


def shared_service(tmp_path_factory, **settings):
    folder = tmp_path_factory.mktemp("service")
    (folder / "files").mkdir()
    service = Service(folder, allowed_uris=folder / "files", **settings)
    service.files = folder / "files"
    return service


@pytest.fixture(scope="session")
def embedded(tmp_path_factory):
    with shared_service(tmp_path_factory) as service:
        yield service


@pytest.fixture(scope="session")
def deployed(tmp_path_factory, postgres, redis):
    urls = {"database_url": postgres.new_database(), "broker_url": redis.new_database()}
    with shared_service(tmp_path_factory, **urls) as service:
        yield service


@pytest.fixture(scope="session", params=["embedded", "deployed"])
def service(request):
    """Shared by many tests, on each set-up in turn. It may read `service.files`."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def s3_server():
    with S3() as server:
        yield server


@pytest.fixture
def s3(s3_server):
    with s3_server.in_use() as client:
        yield client


@pytest.fixture
def bucket(s3):
    return new_bucket(s3)
