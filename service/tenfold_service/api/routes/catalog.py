from functools import cache
from typing import Any, get_args

from fastapi import APIRouter, Depends

from tenfold.db.database import Database
from tenfold.evaluation.analyses.registry import ANALYSES
from tenfold.evaluation.estimators import catalog as models
from tenfold.evaluation.estimators.installed import installation
from tenfold.evaluation.metrics import registry as metrics
from tenfold.evaluation.validation.installation import loaded_installation
from tenfold.queue.workers import list_pools
from tenfold.spec.base import Report
from tenfold.spec.cv import CV
from tenfold.spec.installation import EstimatorInfo, Pool, TransformerInfo
from tenfold.spec.limits import LIMITS
from tenfold.spec.scores import MetricInfo
from tenfold_service.api.access import project_of_caller
from tenfold_service.api.context import TheService

router = APIRouter(tags=["service"], dependencies=[Depends(project_of_caller)])
CONFIGURED_LIMITS = {
    "max_dataset_bytes",
    "max_queued_jobs",
    "max_requests_per_second",
    "fold_timeout_seconds",
}


class MethodInfo(Report):
    name: str
    description: str
    options: dict[str, Any]
    """Each with its default."""


class Catalog(Report):
    methods: list[MethodInfo]
    estimators: list[EstimatorInfo]
    transformers: list[TransformerInfo]
    metrics: list[MetricInfo]
    analyses: list[str]
    limits: dict[str, int | float]
    versions: dict[str, str]
    """Of the API's own libraries and plugins. A job runs on those of its pool."""
    pools: list[Pool]
    """What each pool's workers report. They may have plugins that the lists above lack."""


@cache
def _offer() -> Catalog:
    methods = [
        MethodInfo(
            name=name,
            description=method.__doc__,
            options={
                option: None if field.is_required() else field.default
                for option, field in method.model_fields.items()
                if option != "method"
            },
        )
        for method in get_args(get_args(CV)[0])
        for name in get_args(method.model_fields["method"].annotation)
    ]
    return Catalog(
        methods=methods,
        estimators=models.estimators(),
        transformers=models.transformers(),
        metrics=metrics.catalog(),
        analyses=list(ANALYSES),
        limits=LIMITS.model_dump(),
        versions=installation().versions,
        pools=[],
    )


def _with_pools(database: Database) -> Catalog:
    pools = list_pools(database)
    if database.is_embedded:  # Its worker is this process, and has not tried what it reports.
        for pool in pools:
            tried = vars(loaded_installation())
            pool.installations = [each.model_copy(update=tried) for each in pool.installations]
    return _offer().model_copy(update={"pools": pools})


@router.get("/v1/catalog")
async def get_catalog(service: TheService) -> Catalog:
    """The methods, estimators, transformers, metrics, analyses, limits and pools on offer."""
    offer = await service.heavy(_with_pools, service.deployment.database)
    configured = service.deployment.settings.model_dump(include=CONFIGURED_LIMITS)
    return offer.model_copy(update={"limits": offer.limits | configured})
