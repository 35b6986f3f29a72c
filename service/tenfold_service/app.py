"""The FastAPI app: the API and the dashboard. Run as a program, it prints the OpenAPI document."""

import json
from typing import Any

from fastapi import FastAPI

from tenfold import __version__
from tenfold_service.api.problems import answer_errors_as_problems, documented
from tenfold_service.api.routes import (
    catalog,
    datasets,
    external,
    health,
    jobs,
    results,
    schedules,
    scores,
)
from tenfold_service.dashboard.mounting import mount_dashboard

# Each of these admits its caller first.
RESOURCES = (jobs, results, external, datasets, schedules, scores, catalog)


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """A model that is both sent and received has two schemas. Generators name their classes
        by title, and drop whatever uses a title twice."""
        document = super().openapi()
        for name, schema in document["components"]["schemas"].items():
            if name.endswith("-Output"):
                schema["title"] = name.replace("-", "")
        return document


def create_app() -> FastAPI:
    """Before it serves, give it `state.service`."""
    app = _App(
        title="Tenfold",
        version=__version__,
        summary="Cross-validation as a service",
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    answer_errors_as_problems(app)
    for resource in RESOURCES:
        app.include_router(resource.router, responses=documented(401, 403, 422, 429, 503))
    app.include_router(health.router)
    mount_dashboard(app)
    return app


if __name__ == "__main__":
    print(json.dumps(create_app().openapi(), indent=2))
