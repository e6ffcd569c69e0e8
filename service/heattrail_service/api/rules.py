"""Routes for a stream's rules."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Header, Path, Response
from pydantic import ValidationError

from heattrail import InputError
from heattrail_service.api.context import IfMatch, OneStream, tagged
from heattrail_service.formats.messages import Json
from heattrail_service.formats.names import NAME_PATTERN
from heattrail_service.formats.rules import RuleSpec
from heattrail_service.formats.validation import describe_problems
from heattrail_service.streams import revisions
from heattrail_service.streams.registry import NotFound
from heattrail_service.streams.stream import Stream

router = APIRouter(prefix="/streams/{stream_id}/rules", tags=["rules"])

_STATE_FIELDS = (
    *("problem", "occupancy", "alarm_on", "temp_c", "saturated", "counts"),
    *("in_schedule", "would_alarm", "revision", "epoch"),
)
_EXAMPLE = {"kind": "line", "points": [[320, 480], [320, 0]]}

RuleName = Annotated[str, Path(pattern=NAME_PATTERN)]


@router.get("")
async def list_rules(stream: OneStream) -> list[Json]:
    """Each with its `problem`, `occupancy`, `alarm_on`, `temp_c` and running `counts`."""
    return stream.describe_rules()


@router.get("/{name}")
async def get_rule(name: RuleName, stream: OneStream, response: Response) -> Json:
    for rule in stream.describe_rules():
        if rule["name"] == name:
            return tagged(rule, response)
    raise NotFound(f"Stream {stream.spec.id!r} has no rule {name!r}.")


@router.put("/{name}")
async def put_rule(
    name: RuleName,
    fields: Annotated[dict[str, Any], Body(examples=[_EXAMPLE])],
    stream: OneStream,
    response: Response,
    if_match: IfMatch = None,
    if_none_match: Annotated[str | None, Header(description="`*` replaces no rule.")] = None,
) -> Json:
    """The body is a RuleSpec, whose `name` may be left out."""
    if fields.setdefault("name", name) != name:
        raise InputError("The body names another rule than the path. Leave its name out.")
    try:
        rule = RuleSpec.model_validate({k: v for k, v in fields.items() if k not in _STATE_FIELDS})
    except ValidationError as error:
        raise InputError(describe_problems(error.errors(), RuleSpec.model_fields)) from None
    revisions.check_rule(if_match, if_none_match, _find(name, stream))
    await stream.set_rule(name, rule)
    return await get_rule(name, stream, response)


@router.delete("/{name}", status_code=204)
async def delete_rule(name: RuleName, stream: OneStream, if_match: IfMatch = None) -> None:
    await get_rule(name, stream, Response())
    revisions.check_rule(if_match, None, _find(name, stream))
    await stream.set_rule(name, None)


def _find(name: str, stream: Stream) -> RuleSpec | None:
    return next((rule for rule in stream.spec.rules if rule.name == name), None)
