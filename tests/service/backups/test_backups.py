"""Backups, with every unit run in this process so that a test can act between any two steps."""

import json
import stat
from contextlib import ExitStack
from itertools import count

import pytest
from filelock import FileLock
from sqlalchemy import select, update
from typer.testing import CliRunner

from harness.in_process import PROJECT, in_process
from harness.jobs import QUICK
from harness.stored import stored_files, upload
from tenfold.db.columns import Clock
from tenfold.db.keys import caller_with, create_key
from tenfold.db.tables import jobs, trash, units
from tenfold.jobs.datasets import delete_dataset
from tenfold.jobs.ending import delete_job
from tenfold.jobs.tidying import tidy
from tenfold.spec.problem import TenfoldError
from tenfold.storage.store import Store
from tenfold_service.backups import rows
from tenfold_service.backups.archive import Archive
from tenfold_service.backups.restoring import check_backup, restore
from tenfold_service.backups.saving import back_up
from tenfold_service.cli import app


@pytest.fixture
def deploy(tmp_path):
    numbers = count()
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(
            in_process(home=tmp_path / f"home-{next(numbers)}", **settings)
        )


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "backup"


@pytest.fixture
def old(deploy):
    old = deploy()
    old.first = evaluate(old, 60)
    return old


def evaluate(runner, size, **fields):
    dataset = {"id": upload(runner.deployment, size), "target": "y"}
    return runner.run(dataset=dataset, models=[QUICK], cv={"method": "kfold"}, **fields)


def contents(runner):
    with runner.deployment.database.reading() as connection:
        tables = {t.name: sorted(map(repr, connection.execute(select(t)))) for t in rows.TABLES}
    return tables, stored_files(runner.deployment)


def restored(deploy, folder, **settings):
    new = deploy(**settings)
    restore(new.deployment.settings, folder)
    return new


def on_copy(monkeypatch, action):
    """Runs `action` once, as the next file is about to be read from a store."""
    copy_out = Store.copy_out

    def disturbed(*arguments):
        monkeypatch.setattr(Store, "copy_out", copy_out)
        action()
        copy_out(*arguments)

    monkeypatch.setattr(Store, "copy_out", disturbed)


def interrupt():
    raise KeyboardInterrupt


def test_a_round_trip_through_postgres_and_s3_changes_nothing(
    old, deploy, folder, postgres_url, bucket
):
    _, key = create_key(old.deployment.database, PROJECT, "", read_only=False)
    back_up(old.deployment.settings, folder)
    large = restored(deploy, folder, database_url=postgres_url, store_url=f"{bucket}/a")
    assert contents(large) == contents(old)
    assert caller_with(large.deployment.database, key).project == PROJECT
    assert evaluate(large, 70).status == "succeeded"  # New rows get new numbers.
    back_up(large.deployment.settings, folder)
    assert contents(restored(deploy, folder)) == contents(large)


def test_repeating_adds_drops_and_mends(old, deploy, folder):
    settings, kept = old.deployment.settings, evaluate(old, 70)
    first = back_up(settings, folder)
    delete_job(old.deployment, PROJECT, old.first.id)
    evaluate(old, 80)
    Archive(folder).path_of(first.files[f"jobs/{kept.id}/folds.npz"]).write_bytes(b"rotten")
    second = back_up(settings, folder)
    assert contents(restored(deploy, folder)) == contents(old)
    on_disk = {path.name for path in (folder / "tenfold-backup/files").iterdir()}
    assert on_disk == {saved.sha256 for saved in second.everything.values()}


def test_an_unchanged_file_is_not_fetched_again(old, folder, monkeypatch):
    first = back_up(old.deployment.settings, folder)
    on_copy(monkeypatch, interrupt)
    assert back_up(old.deployment.settings, folder).files == first.files


def test_an_interrupted_backup_leaves_the_one_before(old, deploy, folder, monkeypatch):
    back_up(old.deployment.settings, folder)
    before = contents(old)
    delete_job(old.deployment, PROJECT, old.first.id)
    evaluate(old, 70)
    monkeypatch.setattr(Archive, "commit", lambda *_: interrupt())
    with pytest.raises(KeyboardInterrupt):
        back_up(old.deployment.settings, folder)
    assert contents(restored(deploy, folder)) == before


def test_what_is_deleted_during_a_backup_is_left_out(old, deploy, folder, monkeypatch):
    def remove():
        delete_job(old.deployment, PROJECT, old.first.id)
        delete_dataset(old.deployment, PROJECT, old.first.dataset.id)

    evaluate(old, 70)
    on_copy(monkeypatch, remove)
    back_up(old.deployment.settings, folder)
    (tables, files), expected = contents(restored(deploy, folder)), contents(old)
    assert (tables | {"trash": []}, files) == (expected[0] | {"trash": []}, expected[1])
    assert len(tables["jobs"]) == 1


def test_time_in_a_backup_counts_against_no_lease_or_time_out(old, deploy, folder):
    def back_up_once(step):
        with old.deployment.changing() as connection:
            connection.execute(update(jobs).filter_by(finished_at=None).values(deadline=1100))
        back_up(old.deployment.settings, folder)
        old.after_step = lambda step: None

    old.after_step = back_up_once
    evaluate(old, 70)
    manifest = folder / "tenfold-backup/manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"taken_at": 1000}))
    with restored(deploy, folder).deployment.database.reading() as connection:
        left = connection.scalar(select(jobs.c.deadline - Clock()).filter_by(finished_at=None))
        assert 90 < left <= 100
        assert connection.scalars(select(units.c.due)).all() == [0]


@pytest.mark.parametrize("pattern", ["snapshots/*", "jobs/*/folds.npz", "jobs/*/predictions*"])
def test_a_damaged_store_does_not_replace_a_good_backup(old, folder, pattern):
    good = back_up(old.deployment.settings, folder)
    path = next((old.deployment.settings.home / "store").glob(pattern))
    for damage in (lambda: path.write_bytes(path.read_bytes()[:-30]), path.unlink):
        damage()
        with pytest.raises(TenfoldError, match=path.name):
            back_up(old.deployment.settings, folder)
    assert check_backup(folder) == good


def test_a_file_that_no_row_names_is_missed_too_but_not_a_stray_one(old, folder):
    job = old.deployment.settings.home / f"store/jobs/{old.first.id}"
    for name in (".DS_Store", "split-choice.json"):
        (job / name).write_text("{}")
    back_up(old.deployment.settings, folder)
    (job / ".DS_Store").unlink()
    back_up(old.deployment.settings, folder)
    (job / "split-choice.json").unlink()
    with pytest.raises(TenfoldError, match="split-choice"):
        back_up(old.deployment.settings, folder)


def test_tidying_spares_a_deleted_job_that_is_being_restored(old, folder, monkeypatch):
    deployment, before = old.deployment, stored_files(old.deployment)
    back_up(deployment.settings, folder)
    delete_job(deployment, PROJECT, old.first.id)
    delete_dataset(deployment, PROJECT, old.first.dataset.id)
    with deployment.changing() as connection:
        connection.execute(update(trash).values(due=0))
    copy_out = Store.copy_out
    monkeypatch.setattr(Store, "copy_out", lambda *given: (copy_out(*given), tidy(deployment)))
    restore(deployment.settings, folder)
    tidy(deployment)
    assert stored_files(deployment) == before


def test_an_empty_deployment_does_not_replace_a_backup(old, deploy, folder):
    back_up(old.deployment.settings, folder)
    with pytest.raises(TenfoldError, match="is empty"):
        back_up(deploy().deployment.settings, folder)
    with FileLock(folder / "tenfold-backup/lock"), pytest.raises(TenfoldError, match="Another"):
        back_up(old.deployment.settings, folder)


def test_a_damaged_backup_restores_nothing(old, deploy, folder):
    manifest, archive, new = back_up(old.deployment.settings, folder), Archive(folder), deploy()
    empty = contents(new)
    for name, saved in manifest.everything.items():
        whole = (path := archive.path_of(saved)).read_bytes()
        path.write_bytes(whole[::-1])
        with pytest.raises(TenfoldError, match=name):
            restore(new.deployment.settings, folder)
        path.write_bytes(whole)
    archive.commit(manifest.model_copy(update={"files": {}}))
    with pytest.raises(TenfoldError, match="not whole"):
        restore(new.deployment.settings, folder)
    assert contents(new) == empty


def test_a_restore_overwrites_nothing(old, deploy, folder):
    settings = old.deployment.settings
    back_up(settings, folder)
    before = contents(old)
    with pytest.raises(TenfoldError, match="already holds jobs, datasets"):
        restore(settings, folder)
    with pytest.raises(TenfoldError, match="store already holds"):
        restored(deploy, folder, store_url=str(settings.home / "store"))
    assert contents(old) == before


def test_an_interrupted_restore_can_be_run_again(old, deploy, folder, monkeypatch):
    back_up(old.deployment.settings, folder)
    new = deploy()
    on_copy(monkeypatch, interrupt)
    with pytest.raises(KeyboardInterrupt):
        restore(new.deployment.settings, folder)
    restore(new.deployment.settings, folder)
    assert contents(new) == contents(old)


def test_the_commands_and_who_may_read_a_backup(old, folder, tmp_path):
    def tenfold(home, *arguments):
        env = {"TENFOLD_HOME": str(home)}
        return CliRunner().invoke(app, [*arguments, str(folder)], env=env)

    assert "holds no backup" in tenfold(tmp_path / "new", "restore").stderr
    assert "jobs: 1," in tenfold(old.deployment.settings.home, "backup").stdout
    root = folder / "tenfold-backup"
    private = [root, *filter(lambda path: path.is_file(), root.rglob("*"))]
    assert {stat.S_IMODE(path.stat().st_mode) for path in private} == {0o700, 0o600}
    assert check_backup(root) == check_backup(folder)
    assert tenfold(tmp_path / "new", "restore", "--check").exit_code == 0
    assert [tenfold(tmp_path / "new", "restore").exit_code for _ in range(2)] == [0, 2]
