"""The queue's own rules, with no worker to blur them."""

from dataclasses import replace

import pytest
from sqlalchemy import insert, select, update

from tenfold.db.tables import run_models, units
from tenfold.jobs.admission import Idempotency, add_job
from tenfold.jobs.sweeper import sweep
from tenfold.queue.dispatch import add_work, dispatch
from tenfold.queue.leases import claim_unit, close_unit
from tenfold.queue.work import PendingWork
from tenfold.queue.workers import report_alive
from tenfold.settings import Settings
from tenfold.spec.request import JobRequest
from tenfold_migrations import migrate
from tenfold_workers.broker import connect

REQUEST = JobRequest(dataset={"uri": "unread.csv", "target": "y"})


@pytest.fixture
def sent():
    return []


@pytest.fixture
def deployment(settings, sent):
    deployment = replace(connect(Settings(**settings))[0], publish=sent.extend)
    migrate(deployment.database)
    with deployment.changing() as connection:
        for _ in range(4):
            add_job(connection, "default", REQUEST, Idempotency.of(None, REQUEST))
    yield deployment
    deployment.database.engine.dispose()


def test_only_messages_that_may_be_lost_are_sent_again(deployment, sent):
    def resent(slots):
        report_alive(deployment.database, f"worker-{slots}", 1, seconds=60)
        with deployment.changing() as connection:
            connection.execute(update(units).filter_by(state="queued").values(due=0))
        sent.clear()
        sweep(deployment)
        return sorted(sent)

    first, second, third, fourth = sent
    claim_unit(deployment, first, cores=1)
    assert resent(slots=1) == []
    claim_unit(deployment, third, cores=1)
    assert resent(slots=2) == [second]
    assert resent(slots=3) == [second, fourth]


def test_a_unit_is_claimed_once_and_closed_only_by_its_latest_attempt(deployment, sent):
    stale = claim_unit(deployment, sent[0], cores=1)
    assert claim_unit(deployment, sent[0], cores=1) is None
    with deployment.changing() as connection:
        connection.execute(update(units).values(due=0))
    sweep(deployment)
    latest = claim_unit(deployment, sent[0], cores=1)
    with deployment.changing() as connection:
        closed = [bool(close_unit(connection, each)) for each in (stale, latest, latest)]
    assert closed == [False, True, False]


def test_the_work_of_a_thousand_failed_models_is_dropped(deployment, sent):
    claim = claim_unit(deployment, sent[0], cores=1)
    job, models = claim.job.seq, range(1000)
    with deployment.changing() as connection:
        close_unit(connection, claim)
        failed = insert(run_models).values(job=job, run="cross_validation", reuse_key="", error={})
        connection.execute(failed, [{"model": model} for model in models])
        add_work(connection, job, [PendingWork("refit", [model], [[0, 5]]) for model in models])
        dispatch(connection, job, slots=1)
        assert connection.scalars(select(units.c.kind).filter_by(job=job)).all() == ["advance"]
