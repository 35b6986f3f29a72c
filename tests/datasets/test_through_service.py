"""Every source runs a job on Postgres and Redis, with a store on S3 and no shared disk."""

import hashlib

import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_score
from sqlalchemy import NullPool, create_engine

from harness.jobs import SLOW, noisy_table
from harness.s3 import new_bucket
from harness.servers import wait_for
from harness.service import Service
from harness.webserver import web_server

pytestmark = pytest.mark.xdist_group("sources")
FRAME = noisy_table()
CSV = FRAME.to_csv(index=False).encode()
RIDGE = {"estimator": "Ridge", "preprocess": "none"}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, postgres, redis, s3_server):
    """An API and two workers, each with a home of its own."""
    folder, warehouse = tmp_path_factory.mktemp("cluster"), postgres.new_database()
    (files := folder / "files").mkdir()
    with s3_server.in_use() as s3, web_server() as web:
        store, bucket = new_bucket(s3), new_bucket(s3)
        settings = {
            "database_url": postgres.new_database(),
            "broker_url": redis.new_database(),
            "store_url": store,
            "allowed_uris": f"{files},{web.url},{bucket}",
            "connections__warehouse": warehouse.replace("postgres@", "postgres:hunter2@"),
        }
        with Service(folder, slots=0, **settings) as service:
            workers = [service.start_worker(1, wait=False, home=folder / home) for home in "ab"]
            (files / "t.csv").write_bytes(CSV)
            FRAME.assign(part=FRAME.index // 100).to_parquet(
                files / "parts", partition_cols="part", index=False
            )
            s3.pipe(f"{bucket}/t.csv", CSV)
            FRAME.to_sql("t", create_engine(warehouse, poolclass=NullPool), index_label="id")
            service.sources = {
                "upload": {"id": service.upload(FRAME, "csv")},
                "file": {"uri": f"{files}/t.csv"},
                "http": {"uri": web.put("/t.csv", CSV)},
                "s3": {"uri": f"{bucket}/t.csv"},
                "folder": {"uri": f"{files}/parts", "exclude": ["part"]},
                "table": {"connection": "warehouse", "table": "t", "exclude": ["id"]},
                "query": {
                    "connection": "warehouse",
                    "query": f"SELECT {', '.join(FRAME)} FROM t ORDER BY id",
                },
            }
            service.files, service.snapshots = files, lambda: s3.find(f"{store}/snapshots")
            for worker in workers:
                worker.wait_for_event("worker_started")
            yield service


def request(source, models=(RIDGE,), folds=5):
    return {
        "dataset": {"target": "y", **source},
        "models": list(models),
        "cv": {"method": "kfold", "n_splits": folds, "shuffle": False},
        "metrics": ["r2"],
        "cache": False,
    }


def score(job):
    return job["results"][0]["scores"]["r2"]["value"]


def expected(frame, folds=5):
    scores = cross_val_score(Ridge(), frame.drop(columns="y"), frame.y, cv=KFold(folds))
    return pytest.approx(scores.mean(), rel=1e-9)


@pytest.mark.parametrize("source", ["upload", "file", "http", "s3", "folder", "table", "query"])
def test_each_source_gives_scikit_learns_score(cluster, source):
    job = cluster.run(request(cluster.sources[source]))
    assert score(job) == expected(FRAME)
    assert cluster.run(job["request"])["dataset"]["sha256"] == job["dataset"]["sha256"]
    assert len(cluster.table(job, "predictions")) == len(FRAME)
    assert "hunter2" not in str(job) + "".join(each.log.read_text() for each in cluster.processes)


def test_equal_content_is_stored_once(cluster):
    before = cluster.snapshots()
    jobs = [cluster.run(request(cluster.sources[name])) for name in ("file", "http", "s3")]
    cluster.upload(FRAME, "csv")
    assert {job["dataset"]["sha256"] for job in jobs} == {hashlib.sha256(CSV).hexdigest()}
    assert cluster.snapshots() == before != []


def test_workers_share_a_job_whose_source_changes_under_them(cluster):
    old, new, path = FRAME[:150], FRAME[50:], cluster.files / "changing.csv"
    old.to_csv(path, index=False)
    before = set(cluster.snapshots())
    job_id = cluster.submit(request({"uri": str(path)}, [RIDGE, SLOW], folds=4))
    wait_for(lambda: (cluster.job(job_id)["dataset"] or {}).get("sha256"))
    new.to_csv(path, index=False)
    assert cluster.job(job_id)["status"] == "running"
    job = cluster.wait(job_id)
    assert score(job) == expected(old, folds=4)
    (stored,) = set(cluster.snapshots()) - before
    assert all(any((cluster.folder / home).rglob(stored.rpartition("/")[2])) for home in "ab")
    assert score(cluster.run(request({"uri": str(path)}))) == expected(new)


@pytest.mark.parametrize(
    "query",
    [
        "header_row=1&column_names=a&column_names=b&skip_lines=3&missing=gone&types=b:category",
        'header_row=1&column_names=["a","b"]&skip_lines=[3]&missing=["gone"]&types={"b":"category"}',
    ],
)
def test_an_upload_takes_lists_repeated_or_as_json(cluster, query):
    response = cluster.http.post(f"/v1/datasets?{query}", content="x,x\n1,2\nbroken\ngone,3\n")
    assert response.json()["columns"] == [
        {"name": "a", "type": "number", "missing": 1},
        {"name": "b", "type": "category", "missing": 0},
    ]


def test_a_messy_column_blocks_only_the_jobs_that_use_it(embedded):
    area = [f"{row} - {row + 9}" if row % 40 == 5 else row for row in range(len(FRAME))]
    content = FRAME.assign(area=area).to_csv(index=False)
    dataset = embedded.http.post("/v1/datasets", content=content).json()
    assert [each["name"] for each in dataset["columns"] if "problem" in each] == ["area"]
    assert score(embedded.run(request({"id": dataset["id"], "exclude": ["area"]}))) == expected(
        FRAME
    )
    for use in ({}, {"target": "area"}, {"weight": "area"}):
        refusal = embedded.http.post("/v1/jobs", json=request({"id": dataset["id"], **use})).json()
        assert refusal["code"] == "stray_value"
        assert "line 7: '5 - 14'" in refusal["detail"]
        assert "line 47: '45 - 54'" in refusal["detail"]


def test_a_datasets_read_can_be_passed_back(embedded):
    content = "Made in Köln\n\n" + FRAME.to_csv(index=False, header=False, sep=";", decimal=",")
    first = embedded.http.post("/v1/datasets", content=content).json()
    assert first["read"] == {
        "encoding": "utf-8",
        "delimiter": ";",
        "decimal": ",",
        "header": False,
        "skip_lines": [1],
    }
    again = embedded.http.post("/v1/datasets", params=first["read"], content=content).json()
    stored = embedded.http.get(f"/v1/datasets/{again['id']}").json()
    assert all(stored[part] == first[part] for part in ("read", "columns", "rows", "sha256"))
