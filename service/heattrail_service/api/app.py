"""Puts the routes, the guard and the console together."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline

from heattrail import InputError
from heattrail_service.access import Tokens, protect
from heattrail_service.api import (
    counts,
    events,
    files,
    ground,
    messages,
    notifications,
    operations,
    pictures,
    plans,
    rules,
    session,
    tracks,
)
from heattrail_service.api import streams as stream_routes
from heattrail_service.api.bodies import Bodies
from heattrail_service.api.metrics import Metrics
from heattrail_service.api.models import Problem, Seed, StreamPatch
from heattrail_service.events import NotSaved, StoreUnreadable
from heattrail_service.formats.messages import dumps
from heattrail_service.formats.rules import RuleSpec
from heattrail_service.formats.validation import describe_problems
from heattrail_service.plans import Plans
from heattrail_service.protocol import Conflict
from heattrail_service.streams.registry import NotFound, Streams
from heattrail_service.streams.revisions import Outdated

_CONSOLE = Path(__file__).parents[1] / "console"
_CONSOLE_POLICY = "default-src 'self'; frame-ancestors 'self'; base-uri 'none'"
_STATUS = {
    NotFound: 404,
    Conflict: 409,
    Outdated: 412,
    InputError: 422,
    RequestValidationError: 422,
    StoreUnreadable: 503,
    NotSaved: 507,
}


class _ConsoleFiles(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        """Checked on every load, so that no browser mixes two versions after an upgrade."""
        response = super().file_response(*arguments, **options)
        response.headers["Cache-Control"] = "no-cache"
        return response


def create_app(streams: Streams, all_plans: Plans, tokens: Tokens) -> FastAPI:
    app: FastAPI = FastAPIOffline(
        title="heattrail",
        version=version("heattrail"),
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},  # it would call out to the internet
        responses={"4XX": {"model": Problem, "description": "`detail` names the cause"}},
    )
    app.state.streams, app.state.plans, app.state.viewers = streams, all_plans, 0
    app.state.metrics = Metrics(streams)
    app.add_middleware(Bodies)
    protect(app, streams.settings, tokens)
    for kind in _STATUS:
        app.add_exception_handler(kind, _explain)
    for routes in (
        stream_routes,
        tracks,
        pictures,
        rules,
        ground,
        plans,
        counts,
        events,
        messages,
        files,
        notifications,
        session,
    ):
        app.include_router(routes.router, prefix="/api/v1")
    app.include_router(operations.router)
    app.mount("/console", _ConsoleFiles(directory=_CONSOLE))

    @app.get("/", include_in_schema=False)
    async def console() -> FileResponse:
        headers = {"Content-Security-Policy": _CONSOLE_POLICY, "Cache-Control": "no-cache"}
        return FileResponse(_CONSOLE / "index.html", headers=headers)

    return app


async def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        known = [*StreamPatch.model_fields, *Seed.model_fields, *RuleSpec.model_fields]
        detail = describe_problems(error.errors(), known)
    else:
        detail = str(error)
    status = next(code for kind, code in _STATUS.items() if isinstance(error, kind))
    return Response(dumps({"detail": detail}), status, media_type="application/json")
