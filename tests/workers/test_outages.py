"""Redis, Postgres and the store go away, and come back."""

from pathlib import Path

import psutil
import pytest

from harness.servers import wait_for
from harness.trials import FOLDS, Trial
from tenfold.settings import Settings
from tenfold_workers.broker import Broker

pytestmark = pytest.mark.xdist_group("outages")


def test_redis_is_wiped(fragile):
    trials = [Trial(fragile, seconds=0.21) for _ in range(3)]
    trials[0].midway()
    with fragile.redis.client() as redis:
        redis.flushall()
    for trial in trials:
        trial.check()


def test_redis_is_down_at_submission_and_restarts_empty(fragile):
    running = Trial(fragile).midway()
    fragile.redis.stop()
    try:
        accepted = Trial(fragile, seconds=0)
        assert fragile.http.get("/readyz").json()["code"] == "broker_unavailable"
        accepted.check()  # Idle workers look in the database.
    finally:
        fragile.redis.start()
    running.check()


def test_postgres_restarts(fragile):
    trial = Trial(fragile).midway()
    fragile.postgres.stop()
    try:
        for path in (f"/v1/jobs/{trial.id}", "/readyz"):
            response = fragile.http.get(path)
            assert (response.status_code, response.headers["Retry-After"]) == (503, "1")
            assert str(fragile.postgres.port) not in response.text
        assert fragile.http.get("/healthz").status_code == 200
        wait_for(lambda: fragile.events("database_unreachable"))
    finally:
        fragile.postgres.start()
    trial.check()


def test_messages_arrive_many_times(fragile):
    broker = Broker(Settings(broker_url=fragile.settings["broker_url"]))
    trial = Trial(fragile)

    def repeat_every_message():
        broker.publish(["default"] * 4)
        return fragile.job(trial.id)["finished_at"]

    wait_for(repeat_every_message, every=0.1)
    broker.app.close()
    trial.check()
    assert len(trial.fits()) == FOLDS


def test_the_store_goes_away(fragile):
    trial = Trial(fragile).midway()
    store = fragile.settings["home"] / "store"
    away = store.rename(store.with_name("away"))
    store.mkdir()  # What an unmounted volume leaves.
    try:
        response = fragile.http.post("/v1/datasets?filename=a.csv", content="a,b\n1,2\n3,4\n")
        assert (response.status_code, response.json()["code"]) == (503, "store_unavailable")
        wait_for(lambda: any(e["job_id"] == trial.id for e in fragile.events("unit_interrupted")))
    finally:
        store.rmdir()
        away.rename(store)
    trial.check()


def test_the_store_fills_up(fragile):
    Path(fragile.extra_env["FAULTY_LOG"]).write_text("")  # It must stay under the limit below.
    trial = Trial(fragile).midway()
    fitters = fragile.worker.fit_processes()
    for process in fitters:  # Their writes now fail part-way, as on a full disk.
        process.rlimit(psutil.RLIMIT_FSIZE, (1_000, psutil.RLIM_INFINITY))
    try:
        wait_for(lambda: any(e["job_id"] == trial.id for e in fragile.events("unit_interrupted")))
    finally:
        for process in fitters:
            process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY,) * 2)
    trial.check()


def test_an_error_in_the_middle_of_a_fit_does_not_pass_its_answer_to_the_next_job(fragile):
    broken = Trial(fragile, seconds=2, cv={"method": "holdout"})
    wait_for(broken.fits)
    fragile.sql("ALTER TABLE units RENAME TO away")
    try:
        wait_for(lambda: fragile.events("unit_failed"))
    finally:
        fragile.sql("ALTER TABLE away RENAME TO units")
    Trial(fragile, seconds=0).check()


def test_results_that_a_live_database_refuses_do_not_hold_a_worker(fragile):
    fragile.sql(
        "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS "
        "$$ BEGIN RAISE program_limit_exceeded; END $$; "
        "CREATE TRIGGER refusal BEFORE INSERT ON folds EXECUTE FUNCTION refuse()"
    )
    try:
        trial = Trial(fragile, seconds=0)
        wait_for(
            lambda: "database_error" in {e["code"] for e in fragile.events("unit_interrupted")}
        )
    finally:
        fragile.sql("DROP TRIGGER refusal ON folds")
    trial.check()
