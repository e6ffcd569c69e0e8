"""Prometheus metrics."""

from __future__ import annotations

import contextlib
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from importlib.metadata import version
from typing import get_args

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily as Total
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.core import HistogramMetricFamily, InfoMetricFamily, Metric
from prometheus_client.registry import Collector

from heattrail import State
from heattrail_service.protocol import StreamState
from heattrail_service.streams.registry import Streams
from heattrail_service.streams.stream import Stream

_STREAM_FIGURES: list[tuple[type[Total | Gauge], str, str, Callable[[Stream], float]]] = [
    (Total, "frames", "Frames tracked.", lambda s: s.pace.frames),
    (Total, "dropped_frames", "Frames lost or skipped.", lambda s: s.pace.dropped_frames),
    (Total, "restarts", "Workers replaced.", lambda s: s.life.restarts),
    (Total, "reconnections", "Times the camera was lost.", lambda s: s.life.reconnections),
    (Gauge, "frames_per_second", "Frames tracked lately.", lambda s: s.pace.fps),
    (Gauge, "detections_per_second", "Frames the detector saw.", lambda s: s.pace.detected_fps),
    (Gauge, "blind", "1 while the lens is covered.", lambda s: s.publisher.checkpoint.blind),
    (Gauge, "stream_watching", "1 while it has no problem.", lambda s: s.problem is None),
]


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
        for kind, suffix, meaning, read in _STREAM_FIGURES:
            metric = kind(f"heattrail_{suffix}", meaning, labels=by)
            for stream in self._streams:
                metric.add_metric([stream.spec.id], read(stream))
            yield metric
        state = Gauge("heattrail_stream_state", "1 for the present one.", labels=[*by, "state"])
        tracks = Gauge("heattrail_tracks", "Tracks listed.", labels=[*by, "state"])
        delay = HistogramMetricFamily(
            "heattrail_delay_seconds", "Capture to publishing.", labels=by
        )
        for stream in self._streams:
            name, pace = [stream.spec.id], stream.pace
            delay.add_metric(name, pace.delay_buckets(), pace.delay_sum_s)
            for word in get_args(StreamState):
                state.add_metric([*name, word], stream.life.status.state == word)
            for word in State:
                tracks.add_metric(
                    [*name, word], sum(t["state"] == word for t in stream.publisher.tracks)
                )
        yield from (state, tracks, delay)

    def _of_rules(self) -> Iterator[Metric]:
        by = ["stream", "rule"]
        alarm = Gauge("heattrail_alarm", "1 while a temperature alarm is on.", labels=by)
        heat = Gauge("heattrail_temperature_celsius", "A temperature rule's reading.", labels=by)
        inside = Gauge("heattrail_occupancy", "Tracks in a zone.", labels=by)
        watching = Gauge("heattrail_rule_watching", "1 while it has no problem.", labels=by)
        for stream in self._streams:
            for rule in stream.describe_rules():
                names = [stream.spec.id, rule["name"]]
                watching.add_metric(names, rule["problem"] is None)
                if rule["kind"] == "temperature":
                    alarm.add_metric(names, rule["alarm_on"])
                for gauge, field in ((heat, "temp_c"), (inside, "occupancy")):
                    if rule[field] is not None:
                        gauge.add_metric(names, rule[field])
        yield from (watching, alarm, heat, inside)

    def _of_store(self) -> Iterator[Metric]:
        hub, present = self._streams.hub, {stream.spec.id for stream in self._streams}
        totals: Counter[tuple[str, ...]] = Counter()
        for kind, count in hub.store.totals.items():
            if kind.stream in present:
                totals[kind.stream, kind.type, kind.rule, kind.direction] += count
        by = ["stream", "type", "rule", "direction"]
        events = Total("heattrail_events", "Events, over all runs.", labels=by)
        for labels, count in totals.items():
            events.add_metric(labels, count)
        used = Gauge("heattrail_store_bytes", "Room taken in the data folder.", labels=["part"])
        used.add_metric(["events"], hub.store.event_bytes)
        used.add_metric(["evidence"], hub.store.evidence.used_bytes)
        waiting = Gauge("heattrail_waiting_events", "Not yet stored or sent.", labels=["channel"])
        lost = Total("heattrail_lost_events", "Given up.", labels=["channel", "reason"])
        for report in hub.reports():
            waiting.add_metric([report.name], report.waiting_events)
            for reason, count in report.lost_events.items():
                lost.add_metric([report.name, reason], count)
        yield from (events, used, waiting, lost)
        yield Gauge("heattrail_problems", "What /healthz lists.", len(self._streams.problems()))
        with contextlib.suppress(OSError):
            disk = shutil.disk_usage(self._streams.settings.data_dir.expanduser())
            yield Gauge("heattrail_disk_free_bytes", "On the data folder's disk.", disk.free)
            yield Gauge("heattrail_disk_size_bytes", "Of the data folder's disk.", disk.total)
