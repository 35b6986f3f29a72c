"""Who goes next, what waiting costs, and what a waiting job says."""

from datetime import UTC, datetime, timedelta

import pytest

from tenfold.db.tables import installations, jobs, units
from tenfold.jobs.admission import check_room
from tenfold.jobs.ending import cancel_job
from tenfold.jobs.sweeper import sweep
from tenfold.queue.leases import renew
from tenfold.queue.workers import report_alive
from tenfold.schedules.records import create_schedule, get_schedule
from tenfold.schedules.runs import start_due
from tenfold.spec.problem import TenfoldError
from tenfold.spec.schedule import ScheduleRequest
from tests.queue.conftest import Queue

EXTERNAL = [{"name": "m", "external": True}]


def test_a_project_passes_anothers_backlog_whose_jobs_end_in_order(queue):
    worker = queue.worker()
    backlog = [queue.post("a") for _ in range(40)]
    assert [queue.step(worker).job.id for _ in range(6)] == [backlog[0]] * 3 + [backlog[1]] * 3
    late = queue.post("b")
    assert [queue.step(worker).job.id for _ in range(3)] == [late] * 3


@pytest.mark.parametrize("project", ["a", "b"])
@pytest.mark.parametrize("slots", [1, 2])
def test_a_small_job_waits_for_one_long_fold(queue, project, slots):
    worker = queue.worker(slots)
    queue.post("a", folds=50)
    queue.step(worker)
    long_folds = [queue.claim(worker) for _ in range(slots)]
    small = queue.post(project, folds=5)
    queue.finish(long_folds[0], worker, seconds=15)
    assert [queue.step(worker, seconds=0.1).job.id for _ in range(7)] == [small] * 7
    assert queue.job(small).status == "succeeded"


def test_a_project_saves_up_little_credit_while_it_is_away(queue):
    worker = queue.worker()
    queue.post("a", folds=50)
    queue.step(worker, seconds=10_000)
    queue.post("b", folds=50)
    turns = [queue.step(worker, seconds=2).job.project for _ in range(13)]
    assert turns[:3] == ["b"] * 3
    assert turns[3:].count("a") == 5


def test_only_running_spends_the_timeout(queue):
    worker = queue.worker()
    job = queue.post(folds=3, timeout_seconds=50)
    claim = queue.claim(worker)
    queue.pass_time(jobs.c.deadline, 30)
    queue.finish(claim, worker)
    queue.pass_time(jobs.c.deadline, 1000)
    sweep(queue.deployment)
    assert queue.claim(worker).job.id == job
    queue.pass_time(jobs.c.deadline, 21)
    sweep(queue.deployment)
    assert queue.job(job).error.code == "timeout"


@pytest.mark.parametrize("renews", [True, False])
def test_the_timeout_runs_on_after_a_late_lease(queue, renews):
    worker = queue.worker()
    job = queue.post(models=EXTERNAL, timeout_seconds=50)
    claim = queue.claim(worker)
    queue.pass_time(units.c.due, 1000)
    sweep(queue.deployment)
    if renews:
        assert renew(queue.deployment, claim)
    else:
        queue.finish(claim, worker)
    queue.pass_time(jobs.c.deadline, 51)
    sweep(queue.deployment)
    assert queue.job(job).error.code == "timeout"


def test_a_stream_of_small_jobs_cannot_stop_an_older_large_one(queue):
    worker = queue.worker()
    large = queue.post(folds=50)
    queue.step(worker, seconds=100)
    turns = []
    for _ in range(8):
        queue.post()
        queue.pass_time(units.c.due, 16)
        turns.append(queue.step(worker).job.id == large)
    assert turns == [False, False, False, True] * 2


def test_a_job_awaits_predictions_and_not_a_worker_in_a_pool_scaled_to_zero(queue):
    worker = queue.worker()
    job = queue.post(models=EXTERNAL)
    queue.step(worker)
    report_alive(queue.deployment.database, worker, seconds=-1)
    assert "predictions" in queue.job(job).waiting_for


def test_forgotten_external_jobs_fill_only_their_projects_queue_and_expire(queue):
    worker = queue.worker()
    forgotten = queue.post(models=EXTERNAL)
    patient = queue.post(models=EXTERNAL, timeout_seconds=10**7)
    queue.step(worker)
    queue.step(worker)
    with queue.deployment.database.reading() as connection:
        check_room(connection, "b", limit=2)
        with pytest.raises(TenfoldError, match="This project"):
            check_room(connection, "a", limit=2)
    for days, status in ((6, "running"), (2, "failed")):
        queue.pass_time(units.c.due, days * 86400)
        sweep(queue.deployment)
        assert (queue.job(forgotten).status, queue.job(patient).status) == (status, "running")


def test_a_project_reads_no_more_sources_than_there_are_slots(queue):
    worker = queue.worker(slots=2)
    *_, third = (queue.post("a") for _ in range(3))
    assert [bool(queue.claim(worker)) for _ in range(3)] == [True, True, False]
    queue.pass_time(units.c.due, 3)
    assert "read its source" in queue.job(third).waiting_for
    assert queue.post("b") == queue.claim(worker).job.id


def test_a_waiting_job_says_why(queue):
    job = queue.post(pool="gpu", folds=2)
    queue.worker()
    assert "--pool gpu" in queue.job(job).waiting_for
    worker = queue.worker(pool="gpu")
    queue.step(worker)
    assert queue.job(job).waiting_for is None
    queue.pass_time(units.c.due, -5)
    assert "Another try" in queue.job(job).waiting_for
    queue.pass_time(units.c.due, 10)
    assert "A free slot" in queue.job(job).waiting_for
    queue.claim(worker)
    assert queue.job(job).waiting_for is None
    queue.pass_time(units.c.due, 10)
    assert "stopped answering" in queue.job(job).waiting_for


def test_a_job_goes_only_to_workers_that_have_its_names_and_versions(queue):
    lacking = queue.worker(lightgbm="4")
    boosted = [queue.post(models=[{"estimator": "LGBMRegressor"}]) for _ in range(40)]
    assert "LGBMRegressor" in queue.job(boosted[0]).waiting_for
    plain = queue.post()
    assert queue.claim(lacking).job.id == plain
    old, new = (queue.worker(names=["LGBMRegressor"], lightgbm=each) for each in "34")
    assert queue.step(old).job.id == boosted[0]
    assert queue.step(new).job.id == boosted[1]
    assert queue.claim(queue.worker(pool="gpu", names=["LGBMRegressor"], lightgbm="3")) is None
    assert queue.claim(old).job.id == boosted[0]


def test_a_job_whose_versions_are_gone_starts_again_after_a_while(queue):
    old, new = queue.worker(numpy="1"), queue.worker(numpy="2")
    job = queue.post(folds=3)
    queue.step(old)
    late = queue.claim(old)
    report_alive(queue.deployment.database, old, seconds=-1)
    sweep(queue.deployment)
    assert queue.claim(new) is None
    queue.pass_time(installations.c.last_seen, 61)
    sweep(queue.deployment)
    queue.finish(late, old)
    assert [queue.step(new).kind for _ in range(5)] == ["prepare", "run", "run", "run", "advance"]
    assert queue.job(job).versions == {"numpy": "2"}


def test_a_job_that_no_worker_can_run_fails_in_the_end(queue):
    queue.worker()
    job = queue.post(models=[{"estimator": "XGBRegressor"}])
    sweep(queue.deployment)
    assert queue.job(job).status == "queued"
    queue.pass_time(units.c.due, 3601)
    sweep(queue.deployment)
    assert queue.job(job).error.code == "no_matching_worker"


def test_a_host_with_a_fast_clock_moves_no_schedule_and_no_jobs_time(
    postgres_url, tmp_path, monkeypatch
):
    class Fast(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + timedelta(hours=2)

    for module in ("columns", "clock"):
        monkeypatch.setattr(f"tenfold.db.{module}.datetime", Fast)
    queue = Queue({"home": tmp_path, "database_url": postgres_url, "allowed_uris": [str(tmp_path)]})
    job = {"dataset": {"uri": str(tmp_path / "data.csv"), "target": "y"}}
    (tmp_path / "data.csv").write_text("x,y\n1,2\n")
    made = create_schedule(queue.deployment, "a", ScheduleRequest(cron="@hourly", job=job))
    start_due(queue.deployment)
    job_id = queue.post()
    queue.claim(queue.worker())
    cancel_job(queue.deployment, "a", job_id)
    in_an_hour = datetime.now(UTC) + timedelta(hours=1)
    assert get_schedule(queue.deployment, "a", made.id).next_run_at <= in_an_hour
    job = queue.job(job_id)
    assert job.created_at <= job.started_at <= job.finished_at < in_an_hour
    queue.deployment.database.engine.dispose()
