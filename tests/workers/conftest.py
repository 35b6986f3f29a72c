import pytest

from harness.servers import Postgres, Redis
from harness.service import Service
from harness.trials import with_faulty_plugin


@pytest.fixture(scope="module")
def fragile(needs_servers, tmp_path_factory):
    """A deployment whose servers are its own to stop. Each test leaves it working."""
    folder = tmp_path_factory.mktemp("fragile")
    with Postgres() as postgres, Redis() as redis:
        service = Service(
            folder,
            database_url=postgres.url(),
            broker_url=redis.url(),
            lease_seconds=3,
            fold_timeout_seconds=4,
            fold_memory_bytes=600_000_000,
            **with_faulty_plugin(folder),
        )
        with service:
            service.postgres, service.redis = postgres, redis
            yield service
