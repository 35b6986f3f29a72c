"""When a job's last unit may start before a slot is free."""

import pytest
from sqlalchemy import update

from tenfold.db.tables import jobs, snapshots
from tenfold.jobs.commits import give_back
from tenfold.jobs.ending import cancel_job
from tenfold.queue.last_unit import claim_last_unit
from tenfold.queue.retries import RetryCause
from tenfold_workers.spare_process import GAVE_WAY


def both_slots_busy(queue, folds=3, names=(), **fields):
    worker = queue.worker(slots=2, names=names)
    queue.post(folds=folds, **fields)
    queue.step(worker)
    with queue.deployment.changing() as connection:
        connection.execute(update(jobs).values(needs="\n".join(names)))
    return worker, queue.claim(worker), queue.claim(worker)


def test_it_is_taken_once_with_one_thread_and_the_job_then_ends(queue):
    worker, first, second = both_slots_busy(queue, folds=4, names=["LGBMRegressor"])
    assert claim_last_unit(queue.deployment, first, 2) is None
    queue.finish(first, worker)
    third = queue.claim(worker)
    last = claim_last_unit(queue.deployment, third, 2)
    assert (last.work.spans, last.threads, last.slots) == ([[3, 4]], 1, 2)
    assert claim_last_unit(queue.deployment, second, 2) is None
    for claim in (second, third, last):
        assert queue.claim(worker) is None
        queue.finish(claim, worker)
    queue.step(worker)
    assert queue.job(last.job.id).status == "succeeded"


@pytest.mark.parametrize("hindrance", ["another job", "another worker", "a plugin", "a cancel"])
def test_it_waits_for_a_slot(queue, hindrance):
    if hindrance == "another worker":
        queue.worker(slots=1)
    names = ["TeamModel"] if hindrance == "a plugin" else []
    _, first, _ = both_slots_busy(queue, 4 if hindrance == "another worker" else 3, names)
    if hindrance == "another worker":
        assert queue.claim(queue.worker(slots=0))
    elif hindrance == "another job":
        queue.post("b")
    elif hindrance == "a cancel":
        cancel_job(queue.deployment, "a", first.job.id)
    assert claim_last_unit(queue.deployment, first, 2) is None


@pytest.mark.parametrize(
    ("preprocess", "column", "waits"),
    [
        ("auto", "text", True),
        ("auto", "category", False),
        ([{"transformer": "TfidfVectorizer"}], "category", True),
        ([{"transformer": "OneHotEncoder"}], "text", False),
    ],
)
def test_it_waits_for_a_process_that_has_split_the_documents(queue, preprocess, column, waits):
    _, first, _ = both_slots_busy(queue, models=[{"estimator": "Ridge", "preprocess": preprocess}])
    with queue.deployment.changing() as connection:
        connection.execute(update(snapshots).values(columns=[{"name": "x", "type": column}]))
    assert (claim_last_unit(queue.deployment, first, 2) is None) == waits


def test_one_that_gave_way_goes_to_a_slot(queue):
    worker, first, second = both_slots_busy(queue)
    give_back(queue.deployment, claim_last_unit(queue.deployment, first, 2), GAVE_WAY)
    assert claim_last_unit(queue.deployment, second, 2) is None
    queue.finish(first, worker)
    again = queue.claim(worker)
    assert (again.work.spans, again.attempt) == ([[2, 3]], 2)


def test_it_does_not_crowd_a_unit_that_is_using_up_its_tries(queue):
    worker, first, second = both_slots_busy(queue)
    give_back(queue.deployment, first, RetryCause.own_fault("fold_timeout", "Too slow."))
    again = queue.claim(worker)
    assert [claim_last_unit(queue.deployment, each, 2) for each in (again, second)] == [None, None]
