"""Claims, messages, and cutting work into units."""

from sqlalchemy import insert, select

from tenfold.db.tables import run_models, units
from tenfold.jobs.sweeper import sweep
from tenfold.queue.dispatch import add_work, dispatch
from tenfold.queue.leases import close_unit
from tenfold.queue.work import PendingWork


def test_only_idle_slots_of_the_jobs_pool_are_woken(queue):
    worker = queue.worker(slots=2, pool="gpu")
    queue.post()
    queue.post(pool="gpu", folds=9)
    queue.step(worker)
    assert queue.woken == ["gpu"] * 3
    assert queue.claim(worker)
    assert queue.claim(worker)
    queue.post(pool="gpu")
    assert queue.woken == ["gpu"] * 3


def test_a_unit_is_claimed_once_and_closed_only_by_its_latest_attempt(queue):
    worker = queue.worker(slots=2)
    queue.post()
    stale = queue.claim(worker)
    assert queue.claim(worker) is None
    queue.pass_time(units.c.due, 60)
    sweep(queue.deployment)
    latest = queue.claim(worker)
    with queue.deployment.changing() as connection:
        closed = [bool(close_unit(connection, each)) for each in (stale, latest, latest)]
    assert closed == [False, True, False]


def test_the_work_of_a_thousand_failed_models_is_dropped(queue):
    queue.post()
    claim = queue.claim(queue.worker())
    job, models = claim.job.seq, range(1000)
    with queue.deployment.changing() as connection:
        close_unit(connection, claim)
        failed = insert(run_models).values(job=job, run="cross_validation", reuse_key="", error={})
        connection.execute(failed, [{"model": model} for model in models])
        add_work(connection, job, [PendingWork("refit", [model], [[0, 5]]) for model in models])
        dispatch(connection, job, slots=1)
        assert connection.scalars(select(units.c.kind).filter_by(job=job)).all() == ["advance"]
