"""A fold that crashes, hangs or eats memory is stopped, tried a few times, and reported."""

import psutil
import pytest

from harness.servers import is_gone, wait_for
from harness.trials import Trial

pytestmark = pytest.mark.xdist_group("bad-folds")
ONE_FOLD = {"method": "holdout"}


@pytest.mark.parametrize(
    ("fault", "code", "said", "tries"),
    [
        ("segfault", "fit_crashed", "SIGSEGV", 3),
        ("hang", "fold_timeout", "TENFOLD_FOLD_TIMEOUT_SECONDS", 3),
        ("hoard", "out_of_memory", "TENFOLD_FOLD_MEMORY_BYTES", 3),
        ("memory_error", "out_of_memory", "memory", 3),
        ("raise", "fit_failed", "no good", 1),
    ],
)
def test_it_is_reported_while_other_jobs_go_on(fragile, fault, code, said, tries):
    bad = Trial(fragile, faults=[fault], cv=ONE_FOLD)
    Trial(fragile, seconds=0).check()
    [result] = fragile.wait(bad.id, "failed")["results"]
    assert (result["error"]["code"], result["scores"]) == (code, {})
    assert said in result["error"]["detail"]
    assert len(bad.fits()) == tries


@pytest.mark.parametrize("fault", ["segfault", "killed"])
def test_a_crash_does_not_fail_the_models_that_shared_its_unit(fragile, fault):
    trial = Trial(fragile, seconds=0, faults=["a", "b", "c", fault, "d", "e"])
    results = fragile.wait(trial.id, "failed")["results"]
    assert [result["error"] is None for result in results] == [True] * 3 + [False] + [True] * 2


def test_a_crash_in_the_final_test_loses_no_other_score(fragile):
    cv = {"method": "kfold", "final_test_size": 50}
    job = fragile.wait(Trial(fragile, seconds=0, faults=["segfault on 150 rows"], cv=cv).id)
    assert job["results"][0]["scores"]["r2"]["value"] > 0.8
    assert job["progress"]["done"] == job["progress"]["total"] == len(fragile.folds(job)) == 5
    final = job["final_test"]["scores"]["r2"]
    assert final["value"] is None
    assert "SIGSEGV" in final["reason"]


@pytest.mark.parametrize("ending", ["cancel", "delete", "timeout"])
def test_a_native_fit_is_stopped_when_its_job_ends(fragile, ending):
    fields = {"timeout_seconds": 1.5} if ending == "timeout" else {}
    trial = Trial(fragile, faults=["hang"], cv=ONE_FOLD, **fields)
    [(_, pid)] = wait_for(trial.fits)
    process = psutil.Process(int(pid))
    if ending == "cancel":
        fragile.http.post(f"/v1/jobs/{trial.id}/cancel")
    elif ending == "delete":
        fragile.http.delete(f"/v1/jobs/{trial.id}")
    wait_for(lambda: is_gone(process))
    # It was not the fold's own time limit, which would be logged and tried again.
    assert not [each for each in fragile.events("unit_interrupted") if each["job_id"] == trial.id]
    assert len(trial.fits()) == 1
