"""Adding the pages, their static files and the report to the app."""

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from tenfold_service.dashboard.routes import (
    datasets,
    explorer,
    history,
    job,
    jobs,
    new_job,
    report,
    schedules,
    setup,
    signing_in,
    unknown,
    upload,
)

PAGES = (jobs, job, history, schedules, setup, datasets, upload, new_job, signing_in, explorer)


def mount_dashboard(app: FastAPI) -> None:
    app.include_router(report.router)
    for router in (*(each.router for each in PAGES), upload.receiver):
        app.include_router(router, include_in_schema=False)
    for status in (404, 405):
        app.add_exception_handler(status, unknown.answer_unknown)
    app.mount("/static/swagger", StaticFiles(packages=[("fastapi_swagger", "resources")]))
    app.mount("/static", StaticFiles(packages=[("tenfold_service.dashboard", "static")]))
