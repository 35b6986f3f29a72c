"""Claims, messages, and cutting work into units."""

from itertools import product
from math import ceil

import pytest
from sqlalchemy import insert, select

from tenfold.db.tables import run_models, units
from tenfold.execution.messages import UnitOutput
from tenfold.jobs.commits import commit_folds
from tenfold.jobs.sweeper import sweep
from tenfold.queue.dispatch import add_work, dispatch
from tenfold.queue.leases import close_unit
from tenfold.queue.pace import Pace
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


def simulate(queue, slots, folds, shared, own, groups=1):
    """Runs groups of models against a clock. Gives the job's time, and each unit's work."""
    worker, now, running, ran = queue.worker(slots=slots), 0.0, [], []
    queue.post()
    claim = queue.claim(worker)
    with queue.deployment.changing() as connection:
        close_unit(connection, claim)
        dealt = [list(range(first, len(own), groups)) for first in range(groups)]
        add_work(connection, claim.job.seq, [PendingWork("refit", m, [[0, folds]]) for m in dealt])
        dispatch(connection, claim.job.seq, slots)
    while True:
        while claim := queue.claim(worker):
            if claim.kind == "advance":
                return now, ran
            costs = {str(at): own[at] for at in claim.work.models}
            pace = Pace(shared + sum(costs.values()), costs)
            running.append((now + pace.seconds_per_fold * claim.work.size, claim, pace))
        end, claim, pace = running.pop(min(range(len(running)), key=lambda at: running[at][0]))
        queue.pass_time(units.c.expected_end, end - now)
        now = end
        ran.append(claim.work)
        commit_folds(queue.deployment, claim, UnitOutput(pace=pace))


@pytest.mark.parametrize(
    ("slots", "folds", "shared", "own"),
    [
        (2, 5, 1, [10] * 12),
        (2, 3, 0, [5, 10, 20, 40, 80, 160]),
        (4, 5, 1, [10] * 12),
        (4, 3, 0.1, [10] * 12),
        (8, 10, 1, [10, 30] * 16),
    ],
)
def test_the_last_folds_are_divided_so_that_no_slot_is_idle(queue, slots, folds, shared, own):
    seconds, ran = simulate(queue, slots, folds, shared, own, groups=ceil(slots / folds))
    assert folds * (shared + sum(own)) / (slots * seconds) > 0.95
    fits = [(at, fold) for w in ran for at in w.models for s in w.spans for fold in range(*s)]
    assert sorted(fits) == list(product(range(len(own)), range(folds)))


@pytest.mark.parametrize(("folds", "own"), [(4, [10] * 12), (5, [0] * 12)])
def test_a_fold_stays_whole_where_dividing_it_saves_nothing(queue, folds, own):
    assert len(simulate(queue, 2, folds, 30, own)[1]) == folds
