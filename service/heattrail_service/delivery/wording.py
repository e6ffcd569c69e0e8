"""Events as a notification words them."""

from __future__ import annotations

import re
from datetime import datetime, tzinfo

from heattrail_service.formats.messages import Json, clock_time

MAX_NAME_LETTERS = 60


def headline(event: Json) -> str:
    """Such as `Person crossed fence on gate`."""
    stream, rule = event["stream"], event.get("rule")
    label = _as_text(event.get("track", {}).get("label") or "something")
    who = label[:1].upper() + label[1:]
    match event["type"]:
        case "line.crossed":
            return f"{who} crossed {rule} on {stream}"
        case "zone.entered":
            return f"{who} entered {rule} on {stream}"
        case "zone.dwell":
            return f"{who} is staying in {rule} on {stream}"
        case "temperature.alarm":
            return f"{rule} on {stream} is too hot"
        case "rule.ongoing" if "track" in event:
            return f"{who} is still in {rule} on {stream}"
        case "rule.ongoing":
            return f"{rule} on {stream} is still too hot"
    rules = event["rules"]
    names = " and ".join(filter(None, (", ".join(rules[:-1]), rules[-1])))
    has, are = ("has", "is") if len(rules) == 1 else ("have", "are")
    if event["type"] == "stream.unwatched":
        return f"{names} on {stream} {has} stopped watching"
    return f"{names} on {stream} {are} watching again"


def sentence(event: Json, zone: tzinfo | None) -> str:
    """The headline with its particulars. Without a `zone`, the time is the machine's."""
    detail = ""
    if name := event.get("direction_name"):
        detail = f" ({_as_text(name)})"
    elif direction := event.get("direction"):
        detail = f" to the {direction}"
    elif dwell_s := event.get("dwell_s"):
        detail = f" ({dwell_s:.0f} s so far)"
    elif (temp_c := event.get("temp_c")) is not None:
        detail = f" ({'at least ' if event.get('saturated') else ''}{temp_c:.1f} °C)"
    cause = event.get("error") or ""
    return f"{headline(event)}{detail} at {_clock(clock_time(event), zone)}. {cause}".rstrip()


def held_back(count: int, since: datetime, zone: tzinfo | None) -> str:
    alarms = "1 earlier alarm was" if count == 1 else f"{count} earlier alarms were"
    return f"{alarms} held back, from {_clock(since, zone)}."


def _clock(moment: datetime, zone: tzinfo | None) -> str:
    """With the day, since a message can come late."""
    local = moment.astimezone(zone)
    return f"{local:%H:%M:%S %Z, %a} {local.day} {local:%b}"


def _as_text(name: str) -> str:
    """On one line. An unseen joiner keeps chat services from reading a mention or a link in it,
    which Apprise's escaping leaves to them."""
    line = "".join(c if c.isprintable() else " " for c in name[:MAX_NAME_LETTERS])
    return re.sub(r"(@|<(?=[!#]|\w+:)|\](?=\())", "\\1\N{WORD JOINER}", line)
