"""Retention, and files that nothing needs."""

from datetime import UTC, datetime, timedelta

import pytest
from fsspec.asyn import sync_wrapper
from s3fs import S3FileSystem
from sqlalchemy import select, update

from harness.in_process import PROJECT, in_process
from harness.jobs import QUICK, noisy_table
from harness.stored import snapshot_of, stored_files, upload
from tenfold.db import clock, columns
from tenfold.db.tables import counters, datasets, jobs, trash
from tenfold.jobs.datasets import add_upload, delete_dataset
from tenfold.jobs.ending import delete_job
from tenfold.jobs.tidying import tidy
from tenfold.schedules.records import create_schedule, delete_schedule
from tenfold.spec.problem import TenfoldError
from tenfold.spec.schedule import ScheduleRequest
from tenfold.storage.store import NOTES, Store

LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


def change(deployment, table, **values):
    with deployment.changing() as connection:
        connection.execute(update(table).values(**values))


def ids(deployment):
    with deployment.database.reading() as connection:
        return {id_ for table in (jobs, datasets) for id_ in connection.scalars(select(table.c.id))}


def evaluate(runner, rows):
    dataset = {"id": upload(runner.deployment, rows), "target": "y"}
    return runner.run(dataset=dataset, models=[QUICK], metrics=["r2"], cv={"method": "kfold"})


def test_retention_keeps_what_a_schedule_names(settings):
    with in_process(**settings, retention_days=7) as runner:
        deployment = runner.deployment
        named, reference, _ = upload(deployment, 50), evaluate(runner, 60), evaluate(runner, 70)
        job = {"dataset": {"id": named, "target": "y"}, "models": [QUICK], "metrics": ["r2"]}
        job["gate"] = [{"metric": "r2", "not_worse_than": reference.id}]
        monthly = ScheduleRequest(cron="0 0 1 * *", paused=True, job=job)
        schedule = create_schedule(deployment, PROJECT, monthly)
        change(deployment, jobs, finished_at=LONG_AGO)
        change(deployment, datasets, created_at=LONG_AGO)
        tidy(deployment)
        assert ids(deployment) == {named, reference.id, reference.dataset.id}
        delete_schedule(deployment, PROJECT, schedule.id)
        tidy(deployment)
        assert (ids(deployment), stored_files(deployment)) == (set(), {})


@pytest.mark.parametrize(("writer", "tidier"), [(0, 8), (-8, 0)])
def test_retention_goes_by_the_databases_clock(tmp_path, postgres_url, monkeypatch, writer, tidier):
    def set_host_clock(days):
        class Wrong(datetime):
            @classmethod
            def now(cls, zone):
                return datetime.now(zone) + timedelta(days=days)

        for module in (clock, columns):
            monkeypatch.setattr(module, "datetime", Wrong)

    with in_process(home=tmp_path, database_url=postgres_url, retention_days=7) as runner:
        set_host_clock(writer)
        job, unused = evaluate(runner, 60), upload(runner.deployment, 50)
        set_host_clock(tidier)
        tidy(runner.deployment)
        assert ids(runner.deployment) == {job.id, job.dataset.id, unused}


def test_a_snapshot_whose_writer_died_is_freed_and_no_other(settings):
    with in_process(**settings) as runner:
        deployment = runner.deployment
        lost, late = (snapshot_of(deployment, noisy_table().head(rows)) for rows in (50, 60))
        upload(deployment, 70)
        # As a store has whose database was put back to an earlier day.
        with deployment.store.writing("snapshots/unknown.arrow") as path:
            path.touch()
        before = set(stored_files(deployment))
        for _ in range(2):
            tidy(deployment)
        assert set(stored_files(deployment)) == before
        add_upload(deployment, PROJECT, "late", late)
        change(deployment, trash, due=0)
        tidy(deployment)
        assert before - set(stored_files(deployment)) == {f"snapshots/{lost.key}.arrow"}
        assert deployment.store.listing(NOTES) == {}
        with pytest.raises(TenfoldError, match="Try again"):
            add_upload(deployment, PROJECT, "lost", lost)


def test_a_second_database_on_the_same_store_frees_none_of_the_firsts_files(tmp_path):
    with (
        in_process(home=tmp_path / "first", store_url=str(tmp_path)) as first,
        in_process(home=tmp_path / "second", store_url=str(tmp_path)) as second,
    ):
        evaluate(first, 60)
        before = stored_files(first.deployment)
        tidy(second.deployment)
        tidy(first.deployment)
        change(second.deployment, trash, due=0)
        tidy(second.deployment)
        assert stored_files(first.deployment) == before


def test_a_delete_whose_answer_is_lost_leaves_no_row_without_its_file(tmp_path, monkeypatch):
    remove = Store.remove

    def unanswered(store, key):
        remove(store, key)
        raise TenfoldError("store_unavailable", "No answer.")

    with in_process(home=tmp_path) as runner:
        deployment = runner.deployment
        with monkeypatch.context() as patch:
            patch.setattr(Store, "remove", unanswered)
            delete_dataset(deployment, PROJECT, upload(deployment, 50))
        assert (ids(deployment), stored_files(deployment)) == (set(), {})
        upload(deployment, 50)  # The same content, while its file is still listed as trash.
        tidy(deployment)
        assert len(stored_files(deployment)) == 1


def test_deletes_that_s3_refuses_are_reported_and_tried_again(tmp_path, bucket, monkeypatch):
    call, refusals = S3FileSystem._call_s3, []

    async def refusing(self, method, *arguments, **options):
        if method != "delete_objects" or not refusals:
            return await call(self, method, *arguments, **options)
        code = refusals.pop()
        return {"Errors": [each | {"Code": code} for each in options["Delete"]["Objects"]]}

    monkeypatch.setattr(S3FileSystem, "_call_s3", refusing)
    monkeypatch.setattr(S3FileSystem, "call_s3", sync_wrapper(refusing))
    with in_process(home=tmp_path, store_url=bucket) as runner:
        deployment, job = runner.deployment, evaluate(runner, 60)
        tidy(deployment)
        before = stored_files(deployment)
        delete_job(deployment, PROJECT, job.id)
        delete_dataset(deployment, PROJECT, job.dataset.id)
        change(deployment, trash, due=0)
        refusals += ["AccessDenied"] * 6
        with pytest.raises(TenfoldError, match=r"would not delete .* \(AccessDenied\)"):
            tidy(deployment)
        assert stored_files(deployment) == before
        with deployment.database.reading() as connection:
            failures = select(counters.c.value).filter_by(name="store_delete_failures")
            assert connection.scalar(failures) == 2
        refusals.append("InternalError")
        tidy(deployment)
        assert stored_files(deployment) == {}
