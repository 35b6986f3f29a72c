"""Files, folders, HTTP and S3, and the allow-list over them."""

import gzip
import hashlib
import os
import time
from itertools import repeat

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from harness.webserver import web_server
from tenfold.datasets import snapshots
from tenfold.datasets.prefixes import is_under
from tenfold.datasets.sources import check_source, local
from tenfold.spec.dataset import DatasetRef
from tenfold.spec.problem import TenfoldError

CSV = b"x,y\n1,a\n2,b\n"
TABLE = {"x": ("number", [1, 2]), "y": ("category", ["a", "b"])}
PARTS = pd.DataFrame({"x": [1, 2, 3], "year": [2023, 2024, 2024], "y": ["a/b", "c", None]})


@pytest.fixture
def data(tmp_path):
    for folder in ("data", "data-private"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "t.csv").write_bytes(CSV)
    return tmp_path / "data"


@pytest.fixture
def reader(read, data, web):
    return read.with_settings(allowed_uris=[str(data), f"{web.url}/data"])


def submission_refusal(reader, **ref):
    with pytest.raises(TenfoldError) as caught:
        check_source(DatasetRef(target="y", **ref), reader.settings)
    return caught.value.problem


def test_equal_content_is_one_snapshot_from_any_source(read, data, web, s3, bucket):
    s3.pipe(f"{bucket}/t.csv", CSV)
    uris = [
        *(str(data / "t.csv"), (data / "t.csv").as_uri(), f"{bucket}/t.csv"),
        web.put("/t", CSV),
        web.put("/packed", gzip.compress(CSV), content_encoding="gzip"),
    ]
    reader = read.with_settings(allowed_uris=[str(data), web.url, bucket])
    uploaded = read.upload(CSV)
    assert [reader.source(uri=uri) for uri in uris] == [uploaded] * len(uris)
    assert uploaded.sha256 == hashlib.sha256(CSV).hexdigest()
    assert read.columns(uploaded) == TABLE
    assert read.upload(CSV, types={"x": "category"}).key != uploaded.key


def test_stored_content_is_not_parsed_again_until_it_is_removed(read, monkeypatch):
    first = read.upload(CSV)
    monkeypatch.setattr(snapshots, "read_file", None)
    assert read.upload(CSV) == first
    snapshots.remove_snapshot(first.key, read.store)
    assert not snapshots.snapshot_exists(first.key, read.store)


def test_a_snapshot_is_mapped_not_loaded(read):
    snapshot = read.upload("x\n" + "1.5\n" * 100_000)
    before = pa.total_allocated_bytes()
    table = read.open(snapshot)
    assert pa.total_allocated_bytes() - before < table.nbytes / 10
    assert table["x"].num_chunks == 1


def test_a_change_is_seen_by_new_reads_and_refused_by_a_pin(reader, data):
    uri = str(data / "t.csv")
    before = reader.source(uri=uri)
    assert reader.source(uri=uri, sha256=before.sha256.upper()) == before
    (data / "t.csv").write_bytes(CSV + b"3,c\n")
    assert reader.columns(before) == TABLE
    assert reader.source(uri=uri).rows == 3
    assert reader.refusal(uri=uri, sha256=before.sha256).code == "sha256_mismatch"


def test_a_file_rewritten_while_it_is_copied_is_not_used(reader, data, monkeypatch):
    def rewriting(file):
        yield file.read(4)
        (data / "t.csv").write_bytes(CSV * 2)
        yield file.read()

    monkeypatch.setattr(local, "chunks_of", rewriting)
    assert "changed while" in reader.refusal(uri=str(data / "t.csv")).detail


def test_nothing_is_allowed_by_default(read, data, web):
    for uri in (str(data / "t.csv"), web.put("/t.csv", CSV), "s3://bucket/t.csv"):
        assert "TENFOLD_ALLOWED_URIS" in submission_refusal(read, uri=uri).detail
    assert web.asked == []


@pytest.mark.parametrize(
    "uri",
    [
        "{data}/../data-private/t.csv",
        "{data}-private/t.csv",
        "{data}*/t.csv",
        "{data}/link.csv",
        "{data}/linked/t.csv",
        "{data}/t.csv\0",
        "file://{data}/%2e%2e/data-private/t.csv",
        "simplecache::file://{data}/t.csv",
        "zip://t.csv::{data}/t.zip",
        "{web}/data/t.csv::file://{data}-private/t.csv",
        "{web}/data-private/t.csv",
        "{web}/data/../t.csv",
        "memory://{data}/t.csv",
    ],
)
def test_the_allow_list_holds(reader, data, web, uri):
    (data / "link.csv").symlink_to(f"{data}-private/t.csv")
    (data / "linked").symlink_to(f"{data}-private")
    uri = uri.format(data=data, web=web.url)
    for problem in (submission_refusal(reader, uri=uri), reader.refusal(uri=uri)):
        assert problem.code == "uri_not_allowed"
        assert "TENFOLD_ALLOWED_URIS" in problem.detail
    assert web.asked == []


@pytest.mark.parametrize(
    ("url", "under"),
    [
        ("https://host.test/data", True),
        ("https://HOST.test:443/data/a%20b/t.csv?v=1", True),
        ("https://host.test/data2", False),
        ("https://host.test/data%2Fx", False),
        ("http://host.test/data/t", False),
        ("https://host.test:444/data/t", False),
        ("https://host.test:port/data/t", False),
        ("https://host.test.other.test/data/t", False),
        ("https://host.test@other.test/data/t", False),
        ("https://other.test\\@host.test/data/t", False),
        ("https://host.test/da\nta/t", False),
        *(
            (f"https://host.test/data/{up}t", False)
            for up in ("../", "%2e%2e/", "%252e.%5c", "..;/")
        ),
    ],
)
def test_is_under(url, under):
    assert is_under(url, ["/data", "https://host.test/data/"]) is under


@pytest.mark.parametrize("key", ["data-private/t", "data/../t", "%64ata/t", "data?/t", "dat*/t"])
def test_s3_keys_are_compared_as_written(read, key):
    reader = read.with_settings(allowed_uris=["s3://bucket/data"])
    assert submission_refusal(reader, uri=f"s3://bucket/{key}").code == "uri_not_allowed"


@pytest.mark.parametrize("name", ["a,b [1]*?.csv", "100%25 é#.csv", "a::b.csv"])
def test_one_allowed_file_may_have_any_name(read, data, name):
    (path := data / name).write_bytes(CSV)
    reader = read.with_settings(allowed_uris=[str(path)])
    assert reader.source(uri=str(path)).rows == reader.source(uri=path.as_uri()).rows == 2
    assert reader.refusal(uri=str(data / "t.csv")).code == "uri_not_allowed"


def test_what_is_known_at_submission_is_refused_then(reader, data, web):
    secret = submission_refusal(reader, uri=web.url.replace("//", "//me:hunter2@") + "/data/t")
    assert secret.code == "credentials_in_uri"
    assert "hunter2" not in secret.model_dump_json()
    option = submission_refusal(reader, uri=f"{data}/t.csv", read={"delimiter": ";;"})
    assert option.code == "invalid_delimiter"


def test_a_path_that_is_no_file_gets_a_message(reader, data):
    os.mkfifo(data / "pipe")
    (data / "loop").symlink_to(data / "loop")
    (data / "empty").mkdir()
    codes = {
        "absent.csv": "source_not_found",
        "*.csv": "source_not_found",
        "empty": "empty_dataset",
        **dict.fromkeys(["pipe", "loop", "x" * 300], "source_unavailable"),
    }
    assert {name: reader.refusal(uri=str(data / name)).code for name in codes} == codes


def test_a_folder_of_hive_parts_is_one_table_on_disk_and_on_s3(read, data, s3, bucket):
    PARTS.to_parquet(folder := data / "parts", partition_cols=["year", "y"])
    (folder / "_SUCCESS").touch()
    (folder / "README.md").write_text("Sales")
    s3.put(str(folder), f"{bucket}/parts", recursive=True)
    s3.pipe({f"{bucket}/parts/year=2024/": b"", f"{bucket}/parts-old/0.parquet": b"other"})
    reader = read.with_settings(allowed_uris=[str(data), f"{bucket}/parts/"])
    snapshot = reader.source(uri=str(folder))
    assert reader.columns(snapshot) == {
        "x": ("number", [1, 3, 2]),
        "year": ("number", [2023, 2024, 2024]),
        "y": ("category", ["a/b", None, "c"]),
    }
    assert reader.source(uri=f"{bucket}/parts") == reader.source(uri=f"{bucket}/parts/") == snapshot
    assert reader.refusal(uri=f"{bucket}/parts/absent").code == "source_not_found"
    (folder / "year=2023").rename(folder / "year=2022")
    assert reader.source(uri=str(folder)).sha256 != snapshot.sha256


def test_parts_may_hold_a_column_in_types_that_mean_the_same(reader, data):
    (folder := data / "parts").mkdir()
    days = pa.array([0], pa.date32())
    parts = [
        {"y": pa.array(["1"]).dictionary_encode(), "at": days, "x": pa.nulls(1, pa.string())},
        {"y": pa.array(["2"], pa.large_string()), "at": pa.array([0], pa.timestamp("ns", "UTC"))},
        {"y": pa.array(["3"], pa.string_view()), "at": days, "x": [1.5]},
    ]
    for number, part in enumerate(parts):
        parquet.write_table(pa.table(part), folder / f"{number}.parquet")
        (folder / f".{number}.parquet.crc").write_bytes(b"crc")
    assert reader.columns(reader.source(uri=str(folder))) == {
        "y": ("category", ["1", "2", "3"]),
        "at": ("datetime", [pd.Timestamp(0)] * 3),
        "x": ("number", [None, None, 1.5]),
    }


def test_parts_may_differ_where_one_table_can_hold_them(reader, data):
    (folder := data / "parts").mkdir()
    pd.DataFrame({"x": [1]}).to_parquet(folder / "0")
    pd.DataFrame({"y": ["a"], "x": [2.5]}).to_parquet(folder / "1")
    found = reader.columns(reader.source(uri=str(folder)))
    assert found == {"x": ("number", [1, 2.5]), "y": ("category", [None, "a"])}
    pd.DataFrame({"x": ["a"]}).to_parquet(folder / "2")
    assert reader.refusal(uri=str(folder)).code == "unreadable_file"


@pytest.mark.parametrize(
    ("add", "code"),
    [
        (lambda folder: (folder / "1.csv").write_bytes(CSV), "unreadable_file"),
        (lambda folder: (folder / "1").symlink_to("../../data-private/t.csv"), "uri_not_allowed"),
        (lambda folder: (folder / "more").symlink_to("../../data-private"), "uri_not_allowed"),
        (lambda folder: (folder / "v1.metadata.json").touch(), "unsupported_format"),
    ],
)
def test_a_folder_is_never_read_in_part(reader, data, add, code):
    (folder := data / "parts").mkdir()
    PARTS.to_parquet(folder / "0.parquet")
    add(folder)
    assert reader.refusal(uri=str(folder)).code == code


def test_redirects_are_followed_only_within_the_allow_list(reader, web):
    web.put("/data/t.csv", CSV)
    assert reader.source(uri=web.put("/data/latest", status=302, location="t.csv")).rows == 2
    with web_server() as other:
        for target in (other.put("/data/t.csv?key=hunter2", CSV), "/private", "../private"):
            problem = reader.refusal(uri=web.put("/data/out", status=307, location=target))
            assert problem.code == "uri_not_allowed"
            assert "hunter2" not in problem.detail
        assert other.asked == []
    assert "/private" not in web.asked


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        ({"status": 404}, "source_not_found"),
        ({"status": 500}, "source_unavailable"),
        ({"status": 206, "body": CSV}, "source_unavailable"),
        ({"status": 302, "location": "/data/t"}, "source_unavailable"),
        ({"body": CSV, "content_length": 100}, "source_unavailable"),
        ({"body": CSV, "content_length": 10**12}, "dataset_too_large"),
        ({"body": repeat(CSV * 10_000)}, "dataset_too_large"),
    ],
)
def test_a_bad_answer_is_never_read(read, web, answer, code):
    reader = read.with_settings(allowed_uris=[web.url], max_dataset_bytes=10**6)
    assert reader.refusal(uri=web.put("/data/t", **answer)).code == code


def test_a_dripping_server_runs_into_the_time_limit(read, web):
    drops = (time.sleep(0.01) or b"1\n" for _ in repeat(None))
    reader = read.with_settings(allowed_uris=[web.url], source_timeout_seconds=0.2)
    assert reader.refusal(uri=web.put("/t", drops)).code == "source_timeout"
