"""A worker that fills its cores starts a job's last fold beside the others."""

from unittest.mock import Mock

import psutil
import pytest
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.model_selection import KFold, cross_val_score

from harness.jobs import noisy_table
from harness.servers import wait_for
from harness.service import Service
from tenfold.db.deployment import Deployment
from tenfold.machine import usable_cores
from tenfold.settings import Settings
from tenfold_workers import spare_process, worker
from tenfold_workers.spare_process import SpareProcess

SLOTS = usable_cores()


@pytest.mark.parametrize(
    ("fullness", "starts", "stops"), [(0.4, True, False), (0.6, False, False), (0.8, False, True)]
)
def test_it_gives_way_before_memory_is_short(monkeypatch, fullness, starts, stops):
    monkeypatch.setattr(spare_process, "memory_fullness", lambda: fullness)
    process = SpareProcess(Settings(), slots=2)
    assert (process.has_room(), process._is_too_much(used=0)) == (starts, stops)


def test_the_lack_of_a_thread_fails_no_fold_and_holds_up_no_exit(monkeypatch):
    monkeypatch.setattr(worker, "usable_cores", lambda: 2)
    monkeypatch.setattr(worker.Thread, "start", Mock(side_effect=RuntimeError("can't start")))
    crowded = worker.Worker(Deployment(Settings(), Mock(), Mock(), Mock()), Mock(), slots=2)
    crowded._offer_spare(Mock())
    assert not crowded._spare_in_use.locked()


@pytest.mark.slow
@pytest.mark.skipif(SLOTS == 1, reason="One core is never left idle.")
def test_its_fold_counts_once_and_its_death_uses_up_no_try(tmp_path):
    table, params = noisy_table(), {"n_estimators": 1500, "random_state": 0}
    model = {"estimator": "GradientBoostingRegressor", "params": params, "preprocess": "none"}
    cv = {"method": "kfold", "n_splits": SLOTS + 1, "shuffle": False}
    with Service(tmp_path, SLOTS) as service:
        request = service.request(table, models=[model], metrics=["r2"], cv=cv, cache=False)
        others = set(service.worker.fit_processes())
        job_id = service.submit(request)
        [spare] = wait_for(lambda: set(service.worker.fit_processes()) - others, every=0.005)
        wait_for(lambda: spare.status() == psutil.STATUS_RUNNING, every=0.005)
        spare.kill()
        jobs = [service.wait(job_id), service.run(request)]
        scores = [[fold["scores"]["r2"] for fold in service.folds(job)] for job in jobs]
        assert [each["code"] for each in service.events("unit_interrupted")] == ["gave_way"]
        assert len(set(service.worker.fit_processes()) - others) == 1
    X, y = table.drop(columns="y"), table["y"]
    expected = cross_val_score(GradientBoostingRegressor(**params), X, y, cv=KFold(SLOTS + 1))
    assert scores == [pytest.approx(expected, rel=1e-9)] * 2
