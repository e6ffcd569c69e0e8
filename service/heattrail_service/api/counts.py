"""Routes for what a rule has counted."""

from datetime import UTC, datetime
from itertools import islice, takewhile

from fastapi import APIRouter
from pydantic import BaseModel

from heattrail import InputError
from heattrail_service.api.context import AllStreams, OneStream
from heattrail_service.api.periods import (
    HOUR_MS,
    AskedPeriod,
    Unit,
    local,
    midnight_ms,
    ms,
    starts_ms,
)
from heattrail_service.api.rules import RuleName
from heattrail_service.events.counts import Counts
from heattrail_service.formats.rules import RuleSpec
from heattrail_service.streams.registry import NotFound

router = APIRouter(prefix="/streams/{stream_id}/rules/{name}/counts", tags=["rules"])

MAX_BINS = 1000


class Bin(BaseModel):
    since: datetime
    counts: Counts


class CountsForPeriod(BaseModel):
    """Times are the site's, with their offsets."""

    since: datetime
    until: datetime
    counts: Counts
    missing: int
    by: Unit
    bins: list[Bin]
    running: Counts
    running_since: datetime | None


def _rule(stream: OneStream, name: str) -> RuleSpec:
    for rule in stream.spec.rules:
        if rule.name == name:
            return rule
    raise NotFound(f"Stream {stream.spec.id!r} has no rule {name!r}.")


@router.get("")
async def count_for_period(
    name: RuleName,
    stream: OneStream,
    streams: AllStreams,
    period: AskedPeriod,
    by: Unit | None = None,
) -> CountsForPeriod:
    """Until now, and from the start of that day, unless stated. Up to `missing` events are left
    out, whose times are no longer known. `running` is counted since the rule was made or reset."""
    rule, zone, (since_ms, until_ms) = _rule(stream, name), streams.settings.site.zone, period
    if until_ms is None:
        until_ms = ms(datetime.now(UTC)) + 1
    if since_ms is None:
        since_ms = midnight_ms(local(until_ms - 1, zone).date(), zone)
    if since_ms >= until_ms:
        raise InputError("The period must begin before it ends.")
    hours = (until_ms - since_ms) / HOUR_MS
    by = by or ("quarter_hour" if hours < 4 else "hour" if hours < 74 else "day")
    starts = takewhile(lambda start_ms: start_ms < until_ms, starts_ms(by, since_ms, zone))
    edges_ms = [since_ms, *islice(starts, MAX_BINS), until_ms]
    if len(edges_ms) > MAX_BINS + 1:
        raise InputError(
            f"The period has over {MAX_BINS:,} {by.replace('_', ' ')}s. Shorten it"
            + ("." if by == "day" else ", or count by the day.")
        )
    rule_counts = streams.hub.rule_counts
    running, running_since = rule_counts.running(stream.spec.id, rule)
    bins, missing = await rule_counts.in_period(stream.spec.id, rule, edges_ms)
    return CountsForPeriod(
        since=local(since_ms, zone),
        until=local(until_ms, zone),
        counts={word: sum(counts[word] for counts in bins) for word in running},
        missing=missing,
        by=by,
        bins=[Bin(since=local(t, zone), counts=n) for t, n in zip(edges_ms, bins, strict=False)],
        running=running,
        running_since=running_since and running_since.astimezone(zone),
    )


@router.post("/reset", status_code=204)
async def reset_counts(name: RuleName, stream: OneStream, streams: AllStreams) -> None:
    """Sets the rule's running `counts` to 0. Its events, and the counts of periods, stay."""
    streams.hub.rule_counts.reset(stream.spec.id, _rule(stream, name))
    await streams.hub.save()
