from functools import cache
from typing import Any, get_args

from fastapi import APIRouter, Depends

from tenfold.evaluation.estimators import catalog as models
from tenfold.evaluation.metrics import registry as metrics
from tenfold.spec.base import Report
from tenfold.spec.cv import CV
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
    estimators: list[models.EstimatorInfo]
    transformers: list[models.TransformerInfo]
    metrics: list[MetricInfo]
    limits: dict[str, int | float]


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
        limits=LIMITS.model_dump(),
    )


@router.get("/v1/catalog")
async def get_catalog(service: TheService) -> Catalog:
    """The methods, estimators, transformers, metrics and limits on offer."""
    offer = await service.heavy(_offer)
    configured = service.deployment.settings.model_dump(include=CONFIGURED_LIMITS)
    return offer.model_copy(update={"limits": offer.limits | configured})
