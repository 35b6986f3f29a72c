"""The routers that need a caller to be admitted."""

from tenfold_service.api.routes import catalog, datasets, jobs, results

ROUTERS = [jobs.router, results.router, datasets.router, catalog.router]
