"""Prometheus metrics."""

from __future__ import annotations

import contextlib
import shutil
from collections import Counter
from collections.abc import Iterator
from importlib.metadata import version
from typing import TYPE_CHECKING, get_args

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily as Total
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.core import HistogramMetricFamily, InfoMetricFamily, Metric
from prometheus_client.registry import Collector

from heattrail import State
from heattrail_service.streams.outlet import StreamState

if TYPE_CHECKING:
    from heattrail_service.streams.streams import Streams


class Metrics(Collector):
    """All is read at the scrape, so a deleted stream leaves no series behind."""

    def __init__(self, streams: Streams) -> None:
        self._streams, self._version = streams, version("heattrail")
        self.registry = CollectorRegistry()
        self.registry.register(self)
        ProcessCollector(registry=self.registry)

    def collect(self) -> Iterator[Metric]:
        yield InfoMetricFamily("heattrail_build", "The version.", {"version": self._version})
        yield from self._of_streams()
        yield from self._of_rules()
        yield from self._of_store()

    def _of_streams(self) -> Iterator[Metric]:
        by = ["stream"]
        frames = Total("heattrail_frames", "Frames tracked.", labels=by)
        dropped = Total("heattrail_dropped_frames", "Frames lost or skipped.", labels=by)
        restarts = Total("heattrail_restarts", "Workers replaced.", labels=by)
        rate = Gauge("heattrail_frames_per_second", "Frames tracked lately.", labels=by)
        blind = Gauge("heattrail_blind", "1 while the lens is covered or fogged.", labels=by)
        state = Gauge("heattrail_stream_state", "1 for the present one.", labels=[*by, "state"])
        tracks = Gauge("heattrail_tracks", "Tracks listed.", labels=[*by, "state"])
        delay = HistogramMetricFamily(
            "heattrail_delay_seconds", "Capture to publishing.", labels=by
        )
        for stream in self._streams:
            name, about, pace = [stream.spec.id], stream.describe(), stream.pace
            frames.add_metric(name, pace.frames)
            dropped.add_metric(name, about["dropped_frames"])
            restarts.add_metric(name, about["restarts"])
            rate.add_metric(name, pace.fps)
            blind.add_metric(name, about["blind"])
            delay.add_metric(name, pace.delay_buckets(), pace.delay_sum_s)
            for word in get_args(StreamState):
                state.add_metric([*name, word], about["state"] == word)
            for word in State:
                tracks.add_metric(
                    [*name, word], sum(t["state"] == word for t in stream.outlet.tracks)
                )
        yield from (frames, dropped, restarts, rate, blind, state, tracks, delay)

    def _of_rules(self) -> Iterator[Metric]:
        by = ["stream", "rule"]
        alarm = Gauge("heattrail_alarm", "1 while a temperature alarm is on.", labels=by)
        heat = Gauge("heattrail_temperature_celsius", "A temperature rule's reading.", labels=by)
        inside = Gauge("heattrail_occupancy", "Tracks in a zone.", labels=by)
        for stream in self._streams:
            for rule in stream.describe_rules():
                names = [stream.spec.id, rule["name"]]
                if rule["kind"] == "temperature":
                    alarm.add_metric(names, rule["alarm_on"])
                for gauge, field in ((heat, "temp_c"), (inside, "occupancy")):
                    if rule[field] is not None:
                        gauge.add_metric(names, rule[field])
        yield from (alarm, heat, inside)

    def _of_store(self) -> Iterator[Metric]:
        hub, present = self._streams.hub, {stream.spec.id for stream in self._streams}
        totals: Counter[tuple[str, ...]] = Counter()
        for kind, count in hub.store.journal.totals.items():
            if kind.stream in present:
                totals[kind.stream, kind.type, kind.rule, kind.direction] += count
        by = ["stream", "type", "rule", "direction"]
        events = Total("heattrail_events", "Events, over all runs.", labels=by)
        for labels, count in totals.items():
            events.add_metric(labels, count)
        used = Gauge("heattrail_store_bytes", "Room taken in the data folder.", labels=["part"])
        used.add_metric(["events"], hub.store.event_bytes)
        used.add_metric(["evidence"], hub.store.evidence.used_bytes)
        yield from (events, used)
        yield Gauge("heattrail_problems", "What /healthz lists.", len(hub.health()))
        with contextlib.suppress(OSError):
            disk = shutil.disk_usage(self._streams.settings.data_dir.expanduser())
            yield Gauge("heattrail_disk_free_bytes", "On the data folder's disk.", disk.free)
            yield Gauge("heattrail_disk_size_bytes", "Of the data folder's disk.", disk.total)
