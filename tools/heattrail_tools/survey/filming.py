"""A picture and a clip of each visit, from a second look at the frames around its best view."""

from __future__ import annotations

import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import cv2

from heattrail import Box, Frame, InputError
from heattrail.arrays import Region
from heattrail_service.worker.clips import ClipEncoder, mp4
from heattrail_tools.survey import tracks
from heattrail_tools.survey.faults import noting_faults
from heattrail_tools.survey.recordings import Recording, SurveySettings
from heattrail_tools.survey.sittings import cut
from heattrail_tools.survey.state import VERSION, WorkCache, digest
from heattrail_tools.survey.views import Tone, drawn, framing
from heattrail_tools.survey.visits import Visit

PICTURE_SIZE, LEAST_PICTURE_PX = (192, 192), 32  # fewer pixels, enlarged, show no shape
CLIP_SIZE, LEAST_CLIP_PX = (400, 300), 80
SURROUNDINGS = 0.5  # times the body's longer side, each way
JPEG_QUALITY = 75  # about 5 kB, so that thousands fit in a page
CLIP_S, RUN_UP_S = 8.0, 1.0
SLOWEST_FPS, CLIP_FPS = 2.0, 15.0  # a time-lapse is played faster, and a fast camera thinned
AT_ONCE = 24  # takes in one job, each of which may hold an encoder


@dataclass(frozen=True, slots=True)
class Take:
    """What to film, by the file's frame numbers."""

    best: int
    shown: range
    boxes: dict[int, Box]
    tone: Tone


def plan(visit: Visit, recording: Recording, cache: WorkCache) -> Take:
    """As much of the visit as fits, around the best view and within its file."""
    fps, best = max(recording.fps, SLOWEST_FPS), visit.best.frame
    length, run_up, step = round(CLIP_S * fps), round(RUN_UP_S * fps), round(fps / CLIP_FPS) or 1
    rows = tracks.rows(visit, visit.best.file, cache)
    near = {row.frame: row.box for row in rows if abs(row.frame - best) < length}
    earliest, latest = max(min(near) - run_up, 0), min(max(near) + run_up + 1, recording.frames)
    start = max(min(best - length // 2, latest - length), earliest)
    start += (best - start) % step
    shown = range(start, max(min(start + length, latest), best + 1), step)
    return Take(best, shown, {index: near[index] for index in shown if index in near}, visit.tone)


def name(take: Take, recording: Recording, settings: SurveySettings) -> str:
    """After all that it shows, so that files of that name need not be made again."""
    return digest(VERSION, recording.identity, settings.source_options, take)[:20]


def batches(
    visits: Sequence[Visit], recordings: dict[Path, Recording]
) -> Iterator[tuple[Recording, list[Visit]]]:
    """Visits that lie close together, so that one reading serves them all."""
    by_piece = defaultdict(list)
    for visit in sorted(visits, key=lambda visit: visit.best.frame):
        starts = [piece.start for piece in cut(recordings[visit.best.file], 0.0)]
        by_piece[visit.best.file, bisect.bisect(starts, visit.best.frame)].append(visit)
    for (file, _), together in by_piece.items():
        waiting = iter(together)
        while batch := list(islice(waiting, AT_ONCE)):
            yield recordings[file], batch


def film(
    recording: Recording, settings: SurveySettings, takes: dict[str, Take]
) -> dict[str, bytes]:
    """Files by name. A take has none if its best view cannot be read any more."""
    cameras = {name: _Camera(take, recording.fps) for name, take in takes.items()}
    start = min(take.shown.start for take in takes.values())
    stop = max(take.shown.stop for take in takes.values())
    with noting_faults(), recording.open(settings) as source:  # the first look has told of them
        for shot in islice(source.shots(start), stop - start):
            if rolling := [one for one in cameras.values() if shot.index in one.take.shown]:
                with suppress(InputError):
                    frame = shot.decode()
                    for camera in rolling:
                        camera.add(frame)
    return {
        name + suffix: content
        for name, camera in cameras.items()
        if camera.jpeg
        for suffix, content in ((".jpg", camera.jpeg), (".mp4", mp4(camera.encoder.since(0))))
    }


class _Camera:
    def __init__(self, take: Take, fps: float) -> None:
        self.take, self.jpeg, self._fps = take, b"", max(fps, SLOWEST_FPS)
        self.encoder = ClipEncoder()
        self._course = Box.enclosing(list(take.boxes.values()))

    def add(self, frame: Frame) -> None:
        take = self.take
        box = take.boxes.get(frame.index)
        region = self._around(frame, self._course, CLIP_SIZE, LEAST_CLIP_PX)
        self.encoder.add(frame.index / self._fps, drawn(frame, region, CLIP_SIZE, take.tone, box))
        if box and frame.index == take.best:
            region = self._around(frame, box, PICTURE_SIZE, LEAST_PICTURE_PX)
            picture = drawn(frame, region, PICTURE_SIZE, take.tone, box)
            quality = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY]
            self.jpeg = cv2.imencode(".jpg", picture, quality)[1].tobytes()

    def _around(self, frame: Frame, box: Box, size: tuple[int, int], least_px: int) -> Region:
        body = self.take.boxes[self.take.best]
        margin_px = max(SURROUNDINGS * max(body.w, body.h), (least_px - max(box.w, box.h)) / 2)
        return framing(frame, box.grown(margin_px, margin_px), size)
