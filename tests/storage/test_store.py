"""The store, as a folder and on S3."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.servers import free_port
from tenfold.settings import Settings
from tenfold.spec.problem import TenfoldError
from tenfold.storage.store import Store


@pytest.fixture(params=["folder", "s3"])
def store_url(request, tmp_path):
    return request.getfixturevalue("bucket") if request.param == "s3" else str(tmp_path / "store")


@pytest.fixture
def store_at(tmp_path):
    return lambda url, home="a", **more: Store(
        Settings(home=tmp_path / home, store_url=url, **more)
    )


def put(store, key, content=b"content"):
    with store.writing(key) as path:
        path.write_bytes(content)


def fault(call, *arguments):
    with pytest.raises(TenfoldError) as caught:
        call(*arguments)
    return caught.value.problem.code, caught.value.problem.status


def test_files_are_fetched_ahead_and_a_missing_one_is_named(bucket, store_at):
    writer, reader = store_at(bucket), store_at(bucket, home="b")
    keys = [f"jobs/j/{number}" for number in range(3)]
    for key in keys:
        put(writer, key, key.encode())
    assert list(reader.prefetched(["jobs/j/none", keys[0]])) == ["jobs/j/none", keys[0]]
    assert fault(reader.local, "jobs/j/none")[0] == "store_file_missing"
    assert next(reader.prefetched(keys)) == keys[0]
    writer.remove("jobs/j")
    assert [reader.local(key).read_text() for key in keys] == keys


def test_a_file_appears_to_other_homes_only_when_whole(store_at, store_url):
    writer, reader = store_at(store_url), store_at(store_url, home="b")
    with writer.writing("jobs/1/a") as path:
        path.write_bytes(b"content")
        assert not reader.exists("jobs/1/a")
    assert reader.exists("jobs/1/a")
    assert reader.local("jobs/1/a").read_bytes() == b"content"


def test_a_failed_write_leaves_nothing(store_at, store_url, tmp_path):
    def fail():
        with store.writing("a") as path:
            path.write_bytes(b"half")
            raise KeyError

    store = store_at(store_url)
    with pytest.raises(KeyError):
        fail()
    assert fault(store.local, "a") == ("store_file_missing", 500)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_removing_a_folder_spares_one_with_a_longer_name(store_at, store_url):
    store, keys = store_at(store_url), ["jobs/1/a", "jobs/1/b/c", "jobs/10/a", "x", "xy"]
    for key in keys:
        put(store, key)
    for key in ("jobs/1/", "x", "absent"):
        store.remove(key)
    assert [key for key in keys if store.exists(key)] == ["jobs/10/a", "xy"]
    assert fault(store.local, "x") == ("store_file_missing", 500)


@pytest.mark.parametrize("key", ["", "/", "../a", "/a", "a/./b"])
def test_a_key_stays_inside_the_store(store_at, key):
    with pytest.raises(ValueError, match="relative path"):
        store_at(None).remove(key)


def test_writers_of_one_key_never_mix(store_at, store_url):
    contents = [bytes([number]) * 100_000 for number in range(6)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda content: put(store_at(store_url), "a/b", content), contents))
    assert store_at(store_url, home="b").local("a/b").read_bytes() in contents


def test_a_full_disk_is_unavailable(store_at):
    def write():
        with store_at(None).writing("a") as path:
            path.symlink_to("/dev/full")
            path.write_bytes(b"content")

    assert fault(write) == ("store_unavailable", 503)


def test_a_missing_bucket_is_unavailable_only_when_used(store_at, s3):
    assert fault(put, store_at("s3://no-such-bucket/x"), "a") == ("store_unavailable", 503)


def test_an_unreachable_server_is_unavailable(store_at, s3, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    s3.clear_instance_cache()
    store = store_at("s3://bucket")
    for call in (store.exists, store.local, store.remove, lambda key: put(store, key)):
        assert fault(call, "a") == ("store_unavailable", 503)


def test_the_cache_keeps_the_latest_used_within_its_bound(store_at, bucket, tmp_path):
    store = store_at(bucket, cache_bytes=3000)
    for age, key in ((300, "a"), (200, "b"), (100, "c")):
        put(store, key, bytes(1000))
        os.utime(store.local(key), (time.time() - age,) * 2)
    store.local("a")
    put(store_at(bucket, cache_bytes=3000), "d", bytes(1000))
    assert sorted(path.name for path in tmp_path.rglob("?") if path.is_file()) == ["a", "c", "d"]
    assert store.local("b").read_bytes() == bytes(1000)


def test_a_file_larger_than_the_cache_can_be_used(store_at, bucket):
    put(store_at(bucket), "a")
    assert store_at(bucket, home="b", cache_bytes=1).local("a").read_bytes() == b"content"


def test_scratch_is_cleared_after_a_killed_process_and_not_before(store_at, tmp_path):
    program = (
        "import sys; from tenfold.storage.store import Store, Settings\n"
        "with Store(Settings(home=sys.argv[1])).scratch() as folder: print(folder.name); input()"
    )
    command, store = [sys.executable, "-u", "-c", program, tmp_path / "a"], store_at(None)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        theirs = other.stdout.readline().decode().strip()
        with store.scratch() as ours, store.scratch():
            assert ours.is_dir()
            assert ours.with_name(theirs).is_dir()
        other.kill()
    with store.scratch():
        pass
    assert list(ours.parent.iterdir()) == []


def test_old_drafts_are_cleared(store_at, tmp_path):
    (drafts := tmp_path / "a/store/.drafts").mkdir(parents=True)
    for name, age in (("old", 10**6), ("new", 60)):
        (drafts / name).touch()
        os.utime(drafts / name, (time.time() - age,) * 2)
    store_at(None).clear_abandoned()
    assert [path.name for path in drafts.iterdir()] == ["new"]
