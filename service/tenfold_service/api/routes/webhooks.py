from fastapi import APIRouter

from tenfold.automation.webhooks import outbox
from tenfold.spec.webhook import Delivery
from tenfold_service.api.access import Project
from tenfold_service.api.bodies import GuardedRoute
from tenfold_service.api.context import TheService
from tenfold_service.api.problems import documented

router = APIRouter(prefix="/v1/jobs/{job_id}", tags=["jobs"], route_class=GuardedRoute)


@router.get("/webhook", responses=documented(404))
async def get_webhook_delivery(service: TheService, project: Project, job_id: str) -> Delivery:
    """How the call to the job's webhook has gone so far."""
    return await service.reads(outbox.get_delivery, service.deployment, project, job_id)
