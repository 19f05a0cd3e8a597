"""Metrics, and the health checks, which need no key and hold no data."""

from typing import Literal

from fastapi import Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel

from crowdwatch.api.metrics import render_metrics
from crowdwatch.api.routing import ANY_KEY, PUBLIC, routes
from crowdwatch.api.site import TheSite
from crowdwatch.errors import CrowdwatchError, UnavailableError

router = routes("Monitoring")


class Healthy(BaseModel):
    status: Literal["ok"] = "ok"


@router.get("/healthz", openapi_extra=PUBLIC)
async def is_alive(site: TheSite) -> Healthy:
    """503 if a part of this process has died or hangs, which a restart would mend."""
    if failing := [name for name, healthy in site.health().items() if not healthy]:
        raise UnavailableError(f"dead or hanging: {', '.join(failing)}")
    return Healthy()


@router.get("/readyz", openapi_extra=PUBLIC)
async def is_ready(site: TheSite) -> Healthy:
    """As `/healthz`, and also 503 while Redis is away or full."""
    try:
        await run_in_threadpool(site.store.check)
    except CrowdwatchError:
        # The cause holds Redis's address, which is not for callers without a key.
        raise UnavailableError("Redis is away or full: `crowdwatch doctor` says which") from None
    return await is_alive(site)


@router.get("/metrics", response_class=PlainTextResponse, openapi_extra=ANY_KEY)
def get_metrics(site: TheSite) -> Response:
    """For Prometheus. A blind camera has `crowdwatch_camera_up 0` and no count."""
    return Response(render_metrics(site), media_type="text/plain; version=0.0.4")
