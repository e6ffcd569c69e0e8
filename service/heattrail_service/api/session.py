"""Routes for the console's sign-in."""

from fastapi import APIRouter, Request, Response

from heattrail_service.access.tokens import SESSION_S, cookie_name
from heattrail_service.api.context import AllStreams
from heattrail_service.formats.messages import Json

router = APIRouter(prefix="/session", tags=["service"])


def _cookie_path(request: Request) -> str:
    """The proxy's sub-path, unless the page was opened past the proxy."""
    is_direct = request.headers.get("referer") == str(request.base_url.replace(path="/"))
    return "/" if is_direct else f"{request.scope['root_path']}/"


@router.get("")
async def get_session(request: Request, streams: AllStreams) -> Json:
    return {
        "protected": request.app.state.tokens.are_needed(request),
        "read_only": request.state.role == "viewer",
        "node": streams.hub.node,
        "timezone": streams.settings.site.zone_name,
    }


@router.post("", status_code=204)
async def sign_in(request: Request, response: Response) -> None:
    """Trades the token in the `Authorization` header for a cookie with the same rights."""
    if cookie := await request.app.state.tokens.sign_in(request):
        response.set_cookie(
            cookie_name(request),
            cookie,
            max_age=SESSION_S,
            path=_cookie_path(request),
            httponly=True,
            samesite="strict",
            secure=request.url.scheme == "https",
        )


@router.delete("", status_code=204)
async def sign_out(request: Request, response: Response) -> None:
    """Ends the session, so that no copy of its cookie works any more."""
    await request.app.state.tokens.sign_out(request)
    response.delete_cookie(cookie_name(request), path=_cookie_path(request))
