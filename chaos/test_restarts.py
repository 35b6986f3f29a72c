"""A whole service is killed or restored, and its jobs and its callers go on."""

import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from harness.jobs import QUICK, noisy_table
from harness.servers import is_gone, postgres_program, wait_for
from harness.trials import Trial, with_faulty_plugin
from tenfold_client import Client, Unauthorized


def test_serve_is_killed_and_interrupted(start_service, tmp_path):
    service = start_service(**with_faulty_plugin(tmp_path))
    second = service.command("serve", "--port", "0")
    assert (second.returncode, "Another Tenfold" in second.stderr) == (2, True)

    killed = Trial(service).midway()
    service.api.kill()
    service.start_api()
    killed.check()

    hanging = Trial(service, faults=["hang"])
    wait_for(lambda: len(hanging.fits()) == 2)
    family = psutil.Process(service.api.popen.pid).children(recursive=True)
    service.api.popen.kill()
    wait_for(lambda: all(map(is_gone, family)))

    service.start_api()
    wait_for(lambda: len(hanging.fits()) == 4)
    family = psutil.Process(service.api.popen.pid).children(recursive=True)
    service.api.signal_group(signal.SIGINT)
    assert service.api.popen.wait(30) == 0
    assert all(map(is_gone, family))
    assert "Traceback" not in service.api.log.read_text()
    assert set(service.sql("SELECT state, retry_cost FROM units")) == {
        ("queued", 1),
        ("waiting", 0),
    }


def test_a_backup_taken_mid_job_restores_and_finishes(
    start_service, servers, postgres, redis, tmp_path
):
    plugin = with_faulty_plugin(tmp_path)
    old = start_service(**servers, **plugin, lease_seconds=2, store_url=tmp_path / "store")
    finished = old.evaluate(noisy_table(), models=[QUICK])
    trial = Trial(old, seconds=0.6).midway()

    dump = tmp_path / "tenfold.dump"
    subprocess.run(
        [postgres_program("pg_dump"), "-Fc", "-f", dump, servers["database_url"]], check=True
    )
    for process in old.processes:
        process.kill()
    shutil.copytree(tmp_path / "store", tmp_path / "restored")
    shutil.rmtree(tmp_path / "store")

    urls = {"database_url": postgres.new_database(), "broker_url": redis.new_database()}
    subprocess.run([postgres_program("pg_restore"), "-d", urls["database_url"], dump], check=True)
    trial.service = new = start_service(**urls, **plugin, store_url=tmp_path / "restored")
    assert new.job(finished["id"]) == finished
    assert len(new.table(finished, "predictions")) == 200
    trial.check()


def test_a_wait_outlives_a_restart(start_service):
    key = "k" * 24
    service = start_service(slots=1, api_key=key)
    with Client(service.url, "wrong", trust_env=False) as stranger, pytest.raises(Unauthorized):
        stranger.catalog()
    with Client(service.url, key, trust_env=False) as client, ThreadPoolExecutor() as pool:
        job = client.submit(noisy_table(), "y", models={"name": "mine", "external": True})
        tested = job.splits().query("role == 'test'")
        polls = []
        waiting = pool.submit(client.job(job.id).wait, 100, progress=polls.append)
        wait_for(lambda: polls, 30)
        service.api.kill()
        service.start_api(wait=False)
        job.post_predictions(tested.assign(predicted=0.0))
        assert waiting.result().score("mae") == pytest.approx(noisy_table()["y"].abs().mean())
