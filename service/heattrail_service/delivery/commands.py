"""The one command that MQTT takes: to arm or disarm a stream."""

from __future__ import annotations

from typing import Annotated

from pydantic import Field, StrictBool, ValidationError

from heattrail_service.formats.validation import Strict

COMMAND_FORMS = 'Send ON, OFF, or JSON such as {"armed": false, "armed_for_s": 3600}.'
MAX_BYTES = 200


class Arming(Strict):
    armed: StrictBool
    armed_for_s: Annotated[float, Field(ge=1, le=366 * 86_400)] | None = None


def read_command(payload: bytes) -> Arming | None:
    if len(payload) > MAX_BYTES:
        return None
    if (word := payload.strip().upper()) in (b"ON", b"OFF"):
        return Arming(armed=word == b"ON")
    try:
        return Arming.model_validate_json(payload)
    except ValidationError:
        return None
