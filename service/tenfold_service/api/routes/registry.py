"""The routers that need a caller to be admitted."""

from tenfold_service.api.routes import (
    catalog,
    datasets,
    external,
    jobs,
    results,
    schedules,
    scores,
    webhooks,
)

ROUTERS = [
    jobs.router,
    webhooks.router,
    results.router,
    external.router,
    datasets.router,
    schedules.router,
    scores.router,
    catalog.router,
]
