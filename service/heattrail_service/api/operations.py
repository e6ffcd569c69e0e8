"""Routes for probes and monitoring."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from heattrail_service.api.context import AllStreams
from heattrail_service.formats.messages import Json

router = APIRouter(tags=["service"])


@router.get("/healthz")
async def liveness(streams: AllStreams, request: Request) -> Json:
    """Always 200, since a restart mends neither a full disk nor a missing broker."""
    problems = streams.problems()
    shown = problems if request.state.role is not None else []  # they may name a site's hosts
    return {"status": "degraded" if problems else "ok", "problems": shown}


@router.get("/readyz", responses={503: {"description": "Starting or stopping"}})
async def readiness(streams: AllStreams, response: Response) -> Json:
    """A camera that is away does not count: the console must stay within reach."""
    response.status_code = 200 if streams.is_serving else 503
    return {"ready": streams.is_serving}


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(request: Request) -> Response:
    return Response(
        generate_latest(request.app.state.metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4
    )
