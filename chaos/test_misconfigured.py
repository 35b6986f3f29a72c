"""Workers with the wrong broker, and hosts set up for another Celery program."""

import pytest

from harness.jobs import QUICK, noisy_table
from harness.servers import Redis


def test_a_worker_that_cannot_receive_says_why_and_fails_its_check(postgres_url, start_service):
    with Redis() as redis, redis.client() as client:
        client.execute_command("ACL SETUSER tenfold on >right ~* &* +@all")
        right = f"redis://tenfold:right@127.0.0.1:{redis.port}/1"
        service = start_service(database_url=postgres_url, broker_url=right, slots=0)
        wrong = {
            right.replace("right", "mistyped"): "invalid username-password",
            right.removesuffix("1") + "2": "another Redis host or database",
            right.removesuffix("1") + "5000": "out of range",
        }
        workers = [service.start_worker(1, wait=False, broker_url=url) for url in wrong]
        for worker, reason in zip(workers, wrong.values(), strict=True):
            worker.wait_for_event("worker_cannot_receive")
            assert reason in worker.events("worker_cannot_receive")[0]["reason"]
            assert "mistyped" not in worker.log.read_text()
        assert service.command("worker", "--check").returncode == 1
        service.evaluate(noisy_table(), models=[QUICK])  # They still look in the database.
        service.start_worker(1)
        assert service.command("worker", "--check").returncode == 0
        for worker in workers:
            worker.popen.terminate()
        assert [worker.popen.wait(20) for worker in workers] == [0, 0, 0]


@pytest.mark.parametrize("is_deployed", [False, True])
def test_another_programs_celery_variables(is_deployed, servers, redis, start_service):
    theirs = redis.new_database()
    names = ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND")
    env = {f"CELERY_{name}": theirs for name in names}
    env |= dict.fromkeys(["CELERY_CONFIG_MODULE", "DJANGO_SETTINGS_MODULE"], "absent.settings")
    service = start_service(slots=1, env=env, **(servers if is_deployed else {}))
    service.evaluate(noisy_table(), models=[QUICK])
    with redis.client(db=int(theirs.rpartition("/")[2])) as client:
        assert client.keys() == []
