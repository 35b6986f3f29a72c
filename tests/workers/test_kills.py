"""Whatever is killed on the way, an accepted job ends with the scores of an undisturbed run."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from harness.jobs import QUICK, noisy_table
from harness.servers import is_gone, wait_for
from harness.trials import FOLDS, Trial

pytestmark = pytest.mark.xdist_group("kills")


def test_a_fit_process_is_killed(fragile):
    trial = Trial(fragile).midway()
    os.kill(int(trial.fits()[-1][1]), signal.SIGKILL)
    trial.check()
    assert 'tenfold_retries_total{cause="fit_killed"} 1.0' in fragile.http.get("/metrics").text


def test_every_worker_is_killed(fragile):
    trial = Trial(fragile).midway()
    orphans = psutil.Process(fragile.worker.popen.pid).children(recursive=True)
    fragile.worker.popen.kill()
    wait_for(lambda: all(map(is_gone, orphans)))
    wait_for(lambda: "none is alive" in (fragile.job(trial.id)["waiting_for"] or ""))
    assert fragile.command("worker", "--check").returncode == 1
    fragile.start_worker()
    trial.check()


def test_one_worker_of_two_is_frozen_past_its_lease_and_then_killed(fragile):
    frozen = fragile.worker
    trial = Trial(fragile).midway()
    frozen.signal_group(signal.SIGSTOP)
    fragile.start_worker()
    trial.check()
    assert len(trial.fits()) > FOLDS

    before = len(frozen.events("unit_ended"))
    frozen.signal_group(signal.SIGCONT)
    wait_for(lambda: len(frozen.events("unit_ended")) > before)
    trial.check()

    trial = Trial(fragile).midway()
    frozen.kill()
    trial.check()


def test_sigterm_drains(fragile):
    trial = Trial(fragile, seconds=0.5).midway()
    fragile.worker.signal_group(signal.SIGTERM)
    assert fragile.worker.popen.wait(30) == 0
    assert fragile.job(trial.id)["progress"]["done"] == len(trial.fits())
    fragile.start_worker()
    trial.check()
    assert len(trial.fits()) == FOLDS


def test_the_api_is_killed(fragile):
    trial = Trial(fragile).midway()
    fragile.api.kill()
    fragile.start_api()
    trial.check()


def test_a_process_is_killed_between_its_commit_and_its_publish(fragile):
    request = fragile.request(noisy_table(), models=[QUICK], labels={"lost": "message"})
    program = f"""if True:
        import dataclasses, os, signal
        from tenfold.jobs.submission import submit
        from tenfold.settings import Settings
        from tenfold.spec.request import JobRequest
        from tenfold_workers.broker import connect

        die = lambda units: os.kill(os.getpid(), signal.SIGKILL)
        deployment = dataclasses.replace(connect(Settings())[0], publish=die)
        submit(deployment, "default", JobRequest.model_validate({request!r}))
    """
    died = subprocess.run([sys.executable, "-c", program], env=fragile.env())
    assert died.returncode == -signal.SIGKILL
    [job] = fragile.items("/v1/jobs", label="lost:message")
    assert fragile.wait(job["id"])["progress"]["done"] == 5
