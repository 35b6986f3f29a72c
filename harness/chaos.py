"""Jobs under seeded random kills, compared score by score with an undisturbed run."""

import argparse
import random
import signal
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from uuid import uuid4

import httpx
import psutil
from sklearn.datasets import make_classification, make_regression

from harness.servers import Endpoint, PgBouncer, Postgres, Redis, wait_for
from harness.service import Service
from harness.tables import frame_of

LEASE_SECONDS = 2
MODELS = {
    "regression": ["Ridge", "DecisionTreeRegressor", "KNeighborsRegressor", "ExtraTreesRegressor"],
    "classification": ["LogisticRegression", "GaussianNB", "SVC", "RandomForestClassifier"],
}
METHODS = [
    {"method": "kfold"},
    {"method": "stratified_kfold", "n_splits": 4, "repeats": 2},
    {"method": "shuffle_split", "n_splits": 6},
    {"method": "leave_p_out", "p": 20, "max_splits": 12},
    {"method": "holdout"},
]


def make_requests(service, count, rng):
    tables = {
        "regression": make_regression(600, 8, noise=30, random_state=0),
        "classification": make_classification(600, 8, flip_y=0.1, random_state=0),
    }
    datasets = {task: service.upload(frame_of(*table)) for task, table in tables.items()}
    for task in rng.choices(list(tables), k=count):
        yield {
            "dataset": {"id": datasets[task], "target": "y"},
            "models": [{"estimator": name} for name in rng.sample(MODELS[task], 2)],
            "cv": rng.choice(METHODS) | {"seed": rng.randrange(1000)},
            "cache": False,
        }


class Servers(ExitStack):
    """Postgres and Redis, each with a second server to fail over to, and PgBouncer."""

    def __enter__(self):
        self.postgres = self.enter_context(Postgres())
        self.standby = self.enter_context(Postgres(standby_of=self.postgres))
        self.redis, self.replica = self.enter_context(Redis()), self.enter_context(Redis())
        self._postgres_endpoint = self.enter_context(Endpoint(self.postgres))
        self._redis_endpoint = self.enter_context(Endpoint(self.redis))
        self.pooler = self.enter_context(PgBouncer(self._postgres_endpoint))
        self.pooled_url = f"postgresql://postgres@127.0.0.1:{self.pooler.port}/postgres"
        hosts = f"127.0.0.1:{self.postgres.port},127.0.0.1:{self.standby.port}"
        self.urls = {
            "database_url": f"postgresql://postgres@{hosts}/postgres",
            "broker_url": f"redis://127.0.0.1:{self._redis_endpoint.port}/0",
        }
        return self

    def fail_postgres_over(self):
        wait_for(self.postgres.is_followed)
        self._postgres_endpoint.target = self.standby
        self.postgres.switch_to(self.standby)
        self.postgres, self.standby = self.standby, self.postgres

    def fail_redis_over(self):
        """The old primary keeps its clients, and the new one lacks the latest messages."""
        self.redis, self.replica = self.replica, self.redis
        with self.redis.client() as new, self.replica.client() as old:
            new.replicaof("NO", "ONE")
            self._redis_endpoint.target = self.redis
            old.replicaof("127.0.0.1", self.redis.port)


class Saboteur:
    """Each method is one fault. It leaves the deployment able to carry on."""

    def __init__(self, service, servers, rng):
        self.service, self.servers, self.rng = service, servers, rng
        self.workers = [self._start(0, wait=False), self._start(1)]

    def _start(self, at, wait=True):
        """The second worker reaches the database through the pooler."""
        through = {"database_url": self.servers.pooled_url} if at else {}
        return self.service.start_worker(slots=1, wait=wait, **through)

    def kill_fit_process(self):
        with suppress(IndexError, psutil.Error):
            self.rng.choice(self.rng.choice(self.workers).fit_processes()).kill()

    def kill_worker(self):
        self.workers[at := self.rng.randrange(2)].kill()
        self.workers[at] = self._start(at)

    def kill_every_worker(self):
        for worker in self.workers:
            worker.kill()
        self.workers = [self._start(0, wait=False), self._start(1)]

    def freeze_worker(self):
        worker = self.rng.choice(self.workers)
        worker.signal_group(signal.SIGSTOP)
        time.sleep(LEASE_SECONDS + 1)
        worker.signal_group(signal.SIGCONT)

    def kill_api(self):
        self.service.api.kill()
        self.service.start_api()

    def wipe_redis(self):
        with self.servers.redis.client() as client:
            client.flushall()

    def restart_redis(self):
        self.servers.redis.stop()
        self.servers.redis.start()

    def restart_postgres(self):
        self._let_workers_start()
        self.servers.postgres.stop()
        self.servers.postgres.start()

    def fail_postgres_over(self):
        self._let_workers_start()
        self.servers.fail_postgres_over()

    def restart_pooler(self):
        self._let_workers_start()
        self.servers.pooler.stop()
        self.servers.pooler.start()

    def make_redis_a_replica(self):
        with self.servers.redis.as_replica():
            time.sleep(LEASE_SECONDS)

    def fail_redis_over(self):
        self.servers.fail_redis_over()

    def _let_workers_start(self):
        for worker in self.workers:
            worker.wait_for_event("worker_started")


FAULTS = [name for name in vars(Saboteur) if not name.startswith("_")]


def post_until_accepted(service, request):
    """As a careful caller would: the same key each time."""
    headers = {"Idempotency-Key": uuid4().hex}

    def attempt():
        with suppress(httpx.TransportError):
            return service.http.post("/v1/jobs", json=request, headers=headers).json().get("id")

    return wait_for(attempt)


def numbers_of(service, job):
    folds = [(fold["model"], fold["fold"], fold["scores"]) for fold in service.folds(job)]
    return [result["scores"] for result in job["results"]], job["comparisons"], folds


def is_doubled(service, job):
    held = service.table(job, "predictions")
    counted = len(service.folds(job)), job["progress"]["done"]
    return (
        max(counted) > job["progress"]["total"] or held.duplicated(["model", "fold", "row"]).any()
    )


def run(folder, jobs, seed, jobs_per_fault=4):
    """How many jobs were lost, doubled and different, and the faults that were dealt."""
    rng = random.Random(seed)
    with Servers() as servers:
        settings = {"lease_seconds": LEASE_SECONDS, **servers.urls}
        with Service(folder, slots=0, **settings) as service:
            saboteur = Saboteur(service, servers, rng)
            requests = list(make_requests(service, jobs, rng))
            calm = [service.submit(request) for request in requests]
            expected = [numbers_of(service, service.wait(job_id, seconds=300)) for job_id in calm]

            accepted, deck, dealt = [], [], Counter()
            for request in requests:
                accepted.append(post_until_accepted(service, request))
                if len(accepted) % jobs_per_fault == 0:
                    time.sleep(rng.uniform(0, 0.2 * jobs_per_fault))
                    deck = deck or rng.sample(FAULTS, len(FAULTS))
                    dealt[fault := deck.pop()] += 1
                    getattr(saboteur, fault)()

            ended = [service.job(job_id, wait=300) for job_id in accepted]
            whole = [pair for pair in zip(ended, expected, strict=True) if pair[0]["results"]]
            extra_jobs = len(service.items("/v1/jobs")) - 2 * jobs
            [(retries,)] = service.sql("SELECT sum(value) FROM counters WHERE name = 'retries'")
            verdict = {
                "lost": sum(job["status"] != "succeeded" for job in ended),
                "doubled": extra_jobs + sum(bool(is_doubled(service, job)) for job, _ in whole),
                "different": sum(numbers_of(service, job) != numbers for job, numbers in whole),
            }
    return verdict, dealt, int(retries or 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=96)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        verdict, dealt, retries = run(Path(folder), options.jobs, options.seed)
    print(f"{options.jobs} jobs, {dealt.total()} faults, {retries} units retried: {dict(dealt)}")
    print(", ".join(f"{count} {kind}" for kind, count in verdict.items()))
    raise SystemExit(any(verdict.values()))


if __name__ == "__main__":
    main()
