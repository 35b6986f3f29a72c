"""Backups of real services, by the commands, while jobs run and are deleted."""

import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count
from threading import Event

import psycopg
import pytest
from sqlalchemy import update

from harness.in_process import in_process
from harness.jobs import QUICK, noisy_table
from harness.servers import wait_for
from harness.service import Service
from harness.stored import stored_files
from harness.trials import Trial, with_faulty_plugin
from tenfold.db.tables import trash
from tenfold.jobs.tidying import tidy
from tenfold.settings import Settings
from tenfold_service.backups.restoring import check_backup, restore
from tenfold_service.backups.saving import back_up
from tests.upgrade import test_releases as releases


def succeeds(service, *arguments):
    ended = service.command(*arguments)
    assert ended.returncode == 0, ended.stderr


def add_and_delete(service, until):
    for rows in count():
        job = service.evaluate(noisy_table().head(50 + rows % 3), models=[QUICK])
        service.http.delete(f"/v1/jobs/{job['id']}").raise_for_status()
        service.http.delete(f"/v1/datasets/{job['dataset']['id']}").raise_for_status()
        if until.is_set():
            return


@pytest.mark.parametrize("starts_large", [False, True])
def test_a_busy_service_moves_to_the_other_set_up(
    starts_large, start_service, servers, bucket, tmp_path
):
    plugin, folder = with_faulty_plugin(tmp_path), tmp_path / "backup"
    large = servers | {"store_url": bucket}
    first, second = (large, {}) if starts_large else ({}, large)
    old = start_service(**first, **plugin, lease_seconds=5)
    finished = old.evaluate(noisy_table(), models=[QUICK])
    predictions = old.table(finished, "predictions")
    settings = Settings(**old.settings)

    with ThreadPoolExecutor(1) as pool:
        churn = pool.submit(add_and_delete, old, until := Event())
        try:
            succeeds(old, "backup", folder)
            killed = old.spawn("backup", folder)
            wait_for((folder / "tenfold-backup/work/tenfold.db").exists, every=0.002)
            killed.kill()
            for _ in range(5):
                check_backup(folder)
                back_up(settings, folder)
        finally:
            until.set()
        churn.result()
    trial = Trial(old, seconds=1.5).midway()
    back_up(settings, folder)
    old.close()

    trial.service = new = Service(tmp_path / "new", **second, **plugin)
    succeeds(new, "restore", folder)
    assert new.sql(f"SELECT status FROM jobs WHERE id = '{trial.id}'") == [("running",)]
    with new:
        trial.check()
        assert new.job(finished["id"]) == finished
        assert new.table(finished, "predictions").equals(predictions)
        assert new.command("restore", folder).returncode == 2


@pytest.mark.parametrize("record", releases.RECORDS, ids=lambda record: record.stem)
def test_all_that_a_release_stored_outlasts_tidying_and_a_restore(record, postgres_url, tmp_path):
    shutil.unpack_archive(record, tmp_path)
    statements, urls = (tmp_path / "database.sql").read_text(), {}
    if record.stem.endswith("postgres"):
        with psycopg.connect(urls.setdefault("database_url", postgres_url)) as database:
            database.execute(statements)
    else:
        with closing(sqlite3.connect(tmp_path / "home/tenfold.db")) as database:
            database.executescript(statements)
    with in_process(home=tmp_path / "home", **urls) as old:
        before = stored_files(old.deployment)
        for _ in range(2):
            tidy(old.deployment)
            with old.deployment.changing() as connection:
                connection.execute(update(trash).values(due=0))
        assert stored_files(old.deployment) == before
        assert back_up(old.deployment.settings, tmp_path / "backup").files.keys() == before.keys()

    new = Service(tmp_path / "new")
    restore(Settings(**new.settings), tmp_path / "backup")
    with new:
        vars(new).update(json.loads((tmp_path / "answers.json").read_text()))
        new.answers_now = {path: new.http.get(path) for path in new.answers}
        releases.test_every_answer_is_as_it_was(new)
        releases.test_the_running_job_ends_with_the_right_scores(new)
        releases.test_posted_predictions_are_kept_and_the_rest_awaited(new)
        releases.test_the_schedule_runs_against_its_earlier_run(new)
