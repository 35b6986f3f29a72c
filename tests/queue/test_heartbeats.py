from tenfold.db.tables import units
from tenfold.jobs.external.callers import heartbeat
from tenfold.jobs.sweeper import sweep


def test_a_job_outlives_an_outage_but_not_its_callers_silence(queue):
    job = queue.post("a", models=[{"name": "m", "external": {"heartbeat_seconds": 100}}])
    queue.step(queue.worker())

    def status_after(seconds):
        queue.pass_time(units.c.due, seconds)
        sweep(queue.deployment)
        return queue.job(job).status

    assert [status_after(seconds) for seconds in (10**7, 40)] == ["running", "running"]
    assert [each.model for each in heartbeat(queue.deployment, "a", job).awaited] == ["m"]
    assert [status_after(seconds) for seconds in (51, 40, 11)] == ["running", "running", "failed"]
    assert queue.job(job).error.code == "caller_lost"
