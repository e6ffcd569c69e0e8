"""From a worker's recorder to the files, with the protocol between them and no process."""

import asyncio
import io
import os
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest

from heattrail import Engine
from heattrail.rules import rule_from_fields
from heattrail_service import protocol
from heattrail_service.events.evidence import plain_name
from heattrail_service.streams.evidence import EvidenceCollector
from heattrail_service.worker.evidence import EvidenceRecorder
from support.discs import disc_frame
from support.hub import eventually, site

pytestmark = pytest.mark.anyio

LINE = {"name": "gate", "kind": "line", "points": [[120, 64], [120, 0]]}
FRAME = disc_frame([(30, 32, 34)], size=(240, 64))


class Rig:
    def __init__(self, hub):
        self.hub, self.collector, self.coded_s = hub, EvidenceCollector(hub), -1
        self.is_dead, self._loop = False, asyncio.get_running_loop()
        self.recorder = EvidenceRecorder(lambda m: self._loop.call_soon_threadsafe(self._hear, m))
        self._step, self._index = Engine(rules=[rule_from_fields(LINE)]).step(FRAME), 0

    def _hear(self, sent):
        message = protocol.FROM_WORKER.decode(protocol.pack(sent)[protocol.LENGTH.size :])
        if not self.is_dead:
            self.collector.take(message)
        if isinstance(message, protocol.ClipPart) and message.marked:
            self.coded_s = message.marked[-1].time_s

    async def play_to(self, end_s, *, event=False):
        """At 10 fps, and with an event on the last frame."""
        while (time_s := self._index / 10) <= end_s:
            frame = replace(FRAME, index=self._index, time_s=time_s)
            numbers = self.recorder.see(frame, self._step, has_event=event and time_s == end_s)
            for kind, number in numbers.items():
                self.collector.promise(kind, number)
            self.recorder.go_on()
            self._index += 1
        await eventually(lambda: self.coded_s == end_s)
        return event and self.hub.emit()[0]


async def pictures(hub, name):
    content = (await hub.store.evidence.find(name)).read_bytes()
    if name[1].endswith(".jpg"):
        return [cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR)]
    with av.open(io.BytesIO(content)) as clip:
        return [frame.to_ndarray(format="bgr24") for frame in clip.decode(video=0)]


def shows_the_line(picture):
    return np.ptp(picture[20:44, 100:140].mean(axis=(0, 2))) > 30


async def test_overlapping_clips_and_snapshots_come_with_and_without_the_overlay(tmp_path):
    async with site(tmp_path) as hub:
        rig = Rig(hub)
        first, second = await rig.play_to(6, event=True), await rig.play_to(8, event=True)
        await rig.play_to(13)
        for name in [(event, suffix) for event in (first, second) for suffix in (".jpg", ".mp4")]:
            marked, plain = await pictures(hub, name), await pictures(hub, plain_name(name))
            assert len(marked) == len(plain) == (1 if name[1] == ".jpg" else 101)
            assert all(map(shows_the_line, marked)) and not any(map(shows_the_line, plain))
            assert plain[0][32, 30].sum() > plain[0][32, 80].sum() + 300  # the warm disc
        used_bytes = hub.store.evidence.used_bytes
    assert used_bytes == sum(map(os.path.getsize, tmp_path.glob("evidence/*/*")))
    async with site(tmp_path) as hub:
        assert hub.store.evidence.used_bytes == used_bytes
    async with site(tmp_path, max_age_s=0):
        await eventually(lambda: not list(tmp_path.glob("evidence/*")))


async def test_a_clip_is_kept_up_to_its_workers_death_even_if_the_service_then_stops(tmp_path):
    async with site(tmp_path) as hub:
        rig = Rig(hub)
        event = await rig.play_to(5, event=True)
        await rig.play_to(6)
        rig.is_dead = True
        rig.collector.finish_all()
    await asyncio.to_thread(rig.recorder.cut().wait)
    async with site(tmp_path) as hub:
        for name in ((event, ".mp4"), plain_name((event, ".mp4"))):
            assert len(await pictures(hub, name)) == 61
