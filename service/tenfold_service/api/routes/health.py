from collections.abc import Iterator
from itertools import accumulate
from typing import Literal

from fastapi import APIRouter, Depends
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from tenfold.queue import counters
from tenfold.spec.base import Report
from tenfold.spec.problem import TenfoldError
from tenfold_service.api.access import project_of_caller
from tenfold_service.api.context import TheService
from tenfold_service.api.problems import documented

router = APIRouter(tags=["service"])


class Health(Report):
    status: Literal["ok"] = "ok"


@router.get("/healthz")
async def check_alive() -> Health:
    """The process is alive."""
    return Health()


@router.get("/readyz", responses=documented(503))
async def check_ready(service: TheService) -> Health:
    """The database and the broker both take writes."""
    await service.health(service.deployment.database.ping)
    if not await service.health(service.broker.is_reachable):
        detail = "The broker cannot be reached. Jobs are still accepted, and run a little later."
        raise TenfoldError("broker_unavailable", detail, status=503)
    return Health()


class _Exposition(Collector):
    def __init__(self, readings: counters.Readings) -> None:
        self._readings = readings

    def collect(self) -> Iterator[Metric]:
        readings, totals = self._readings, self._readings.totals
        for name, meaning, value in (
            ("queue_depth", "Jobs accepted and not finished", readings.unfinished_jobs),
            ("units_queued", "Units that wait for a worker", readings.units.get("queued", 0)),
            ("units_running", "Units that a worker holds", readings.units.get("running", 0)),
            ("live_workers", "Workers that report in", len(readings.worker_slots)),
            ("worker_slots", "Units that can run at once", sum(readings.worker_slots)),
        ):
            yield GaugeMetricFamily(f"tenfold_{name}", meaning, value)
        meaning = "Units that are queued or running in a pool: the slots that it could use"
        demand = GaugeMetricFamily("tenfold_pool_units", meaning, labels=["pool"])
        for pool, count in readings.pool_units.items():
            demand.add_metric([pool], count)
        yield demand
        for name, meaning, label in (
            ("jobs_ended", "Jobs that reached a final status", "status"),
            ("retries", "Attempts that gave no answer", "cause"),
        ):
            family = CounterMetricFamily(f"tenfold_{name}", meaning, labels=[label])
            for value_of_label, total in totals[name].items():
                family.add_metric([value_of_label], total)
            yield family
        for name, meaning in (
            ("gates_failed", "Jobs that ended without passing their gate"),
            ("store_delete_failures", "Deletions that the store refused"),
        ):
            yield CounterMetricFamily(f"tenfold_{name}", meaning, totals[name][""])
        bounds = counters.FOLD_SECONDS_BOUNDS
        counts = accumulate(totals["folds_within"].get(str(bound), 0) for bound in bounds)
        yield HistogramMetricFamily(
            "tenfold_fold_seconds",
            "Time to fit one model on one fold",
            list(zip(map(floatToGoString, bounds), counts, strict=True)),
            totals["fold_seconds"].get("", 0),
        )


@router.get(
    "/metrics",
    response_class=PlainTextResponse,
    dependencies=[Depends(project_of_caller)],
    responses=documented(401, 403, 429, 503),
)
async def get_metrics(service: TheService) -> PlainTextResponse:
    """For Prometheus. Every replica reports the whole deployment."""
    readings = await service.reads(counters.read, service.deployment.database)
    return PlainTextResponse(generate_latest(_Exposition(readings)), media_type=CONTENT_TYPE_LATEST)
