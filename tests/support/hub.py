"""The real store, hub and channels in the test's own event loop, with no process to start."""

import asyncio
import contextlib
import time
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from heattrail_service.delivery import DeliveryContext, DeliverySettings, delivering
from heattrail_service.events import EventQuery, Hub, open_store
from heattrail_service.events.zeromq import Publisher
from support.service import PATIENCE_S

DAY_S = 86_400


async def eventually(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        await asyncio.sleep(0.01)
    return result


class Site(Hub):
    """A hub on which a test makes events at will. `streams` is what MQTT is told."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.announced, self.streams, self.commands = [], [], []
        self.listeners.append(lambda message, _: self.announced.append(message))

    def emit(self, count=1, event_type="line.crossed", stream="yard", **body):
        """Returns their IDs."""
        first_id = self.next_event_id
        for _ in range(count):
            stamp = {"timestamp": datetime.now(UTC).isoformat(), "recorded_at": None}
            self.publish_event(stream, stamp, {"type": event_type, **body})
        return list(range(first_id, first_id + count))

    def start_track(self):
        track_id = self.last_track_id("yard") + 1
        self.emit(1, "track.started", track={"id": track_id})
        return track_id

    async def event_ids(self):
        await self.flush()
        return [event["event_id"] for event in await self.events(EventQuery(limit=10**6))]

    def problem_text(self):
        return " ".join(problem for report in self.reports() for problem in report.problems)

    def report(self, name):
        return next(report for report in self.reports() if report.name == name)


@contextlib.asynccontextmanager
async def site(folder, *, node="box", max_age_s=DAY_S, max_bytes=2**30, streams=(), **settings):
    """Another in the same folder is a restart."""
    folder.mkdir(exist_ok=True)
    with contextlib.closing(Publisher("tcp://127.0.0.1:*")) as publisher:
        async with open_store(folder, max_age_s, max_bytes) as store:
            hub = Site(node, publisher, store)
            hub.streams = list(streams)
            context = DeliveryContext(
                statuses=lambda: hub.streams,
                quiet_s=lambda _, rule: 60 if rule == "quiet" else 0,
                arm=lambda *command: hub.commands.append(command),
                zone=ZoneInfo("Europe/Oslo"),
                console_url="http://box/",
            )
            async with delivering(DeliverySettings(**settings), hub, context):
                yield hub
