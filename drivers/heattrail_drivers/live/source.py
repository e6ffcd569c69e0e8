"""A source from any camera: growing times, the user's options, and a limit on silence."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from heattrail import Frame, InputError, LinearCalibration
from heattrail.shutter import Shutter
from heattrail_drivers.calibrating import Calibrator
from heattrail_drivers.files.reader import Picture
from heattrail_drivers.live.address import Address
from heattrail_drivers.live.camera import CameraDown
from heattrail_drivers.live.clock import CameraClock
from heattrail_drivers.live.drivers import driver_for
from heattrail_drivers.live.frame_queue import Arrival, FrameQueue
from heattrail_drivers.options import SourceOptions
from heattrail_drivers.source import DEFAULT_FPS, Shot, Source, SourceInfo

SILENCE_S = 4.0  # a flat-field correction may stop the frames for 3 s
FIRST_FRAME_S = 10.0  # a change of format, or the wait for a key frame, takes longer
LEAST_STEP_S = 1e-4
PIPE_TRIAL_S = 1.0
RATE_TRIAL_S, RATE_TRIAL_FRAMES = 1.0, 3
FASTEST_LIVE_PIPE_FPS = 125.0  # a faster writer is taken to be copying a file


class LiveSource(Source):
    """Frames are there once: a second iterator goes on where the first stopped."""

    def __init__(self, url: str, options: SourceOptions) -> None:
        address = Address.parse(url)
        self._name = address.name
        self._camera = driver_for(address).open_camera(address)
        self._frames = FrameQueue(self._camera)
        try:
            self._begin(options)
        except BaseException:
            self.close()
            raise

    def _begin(self, options: SourceOptions) -> None:
        try:
            first = self._take(FIRST_FRAME_S)
        except EOFError:
            raise CameraDown(f"{self._name} ended before its first whole frame.") from None
        self._first: Arrival | None = first
        self._before, self._time_s = first, 0.0
        self._shutter, self._clock = Shutter(), CameraClock(self._name)
        facts, pixels = self._camera.facts, first.grab.pixels
        given = options.radiometry.keys()
        if facts.scale is not None and (unusable := sorted(given - {"scale", "offset_c"})):
            raise InputError(
                f"{self._name} sends finished temperatures, so {' and '.join(unusable)} cannot "
                "take effect. Leave that out or, on a GigE camera, add output=signal to the URL."
            )
        self._picture = Picture(self._name, pixels, max_count=facts.max_count)
        if facts.scale is not None:
            stored = LinearCalibration(facts.scale, max_count=facts.max_count)
            self._picture = replace(self._picture, stored=stored)
        elif facts.constants and not given & {"scale", "calibration"}:
            limit = (("max_count", facts.max_count),) if facts.max_count else ()
            self._picture = replace(self._picture, constants=facts.constants + limit)
        self._calibrator = Calibrator(self._name, options, self._picture)
        self._fps, fps = options.fps, facts.fps
        self._backlog = 0  # of frames that had waited in a pipe, and so came too close together
        if self._camera.can_wait and not self._fps:
            fps = self._pipe_fps(first) if self._camera.may_be_live else None
            self._fps = None if fps else DEFAULT_FPS
        elif not (fps or self._fps):
            fps = self._stamped_fps(first)
        self.info = SourceInfo(
            width=pixels.shape[1],
            height=pixels.shape[0],
            fps=float(self._fps or fps or DEFAULT_FPS),
            radiometric=self._calibrator.radiometric,
            camera=facts.model,
            fps_is_assumed=self._fps != options.fps,
            range_c=self._calibrator.range_c,
            note=self._calibrator.note and (facts.note or self._calibrator.note),
        )

    @property
    def dropped_frames(self) -> int:
        return self._frames.dropped_frames

    def shots(self, start: int = 0) -> Iterator[Shot]:
        while True:
            try:
                arrival, self._first = self._first or self._take(SILENCE_S), None
            except EOFError:
                return
            pixels, before = arrival.grab.pixels, self._before.grab.pixels
            if (pixels.shape, pixels.dtype) != (before.shape, before.dtype):
                raise CameraDown(f"{self._name} changed the size or kind of its frames.")
            time_s = self._advance(arrival)
            in_ffc = arrival.grab.in_ffc
            if pixels.dtype == np.uint16:
                self._shutter.step(Frame(pixels, time_s=time_s))
                in_ffc = in_ffc or self._shutter.is_correcting
            if arrival.index >= start:
                calibration = self._calibrator.for_frame(replace(self._picture, pixels=pixels))
                decode = partial(Frame, pixels, arrival.index, time_s, calibration, in_ffc=in_ffc)
                yield Shot(arrival.index, time_s, decode, arrival.at)

    def count_frames(self) -> None:
        return None

    def trigger_ffc(self) -> None:
        self._camera.trigger_ffc()

    def close(self) -> None:
        self._frames.close()

    def _stamped_fps(self, first: Arrival) -> float | None:
        """For a camera that states no rate."""
        if first.grab.clock_s is None:
            return None
        arrivals = [first, *(self._frames.preview(RATE_TRIAL_S, RATE_TRIAL_FRAMES) or ())]
        periods_s = np.diff([arrival.grab.clock_s or 0.0 for arrival in arrivals])
        period_s = float(np.median(periods_s)) if len(periods_s) else 0
        return round(1 / period_s, 2) if 1e-3 < period_s < FIRST_FRAME_S else None

    def _pipe_fps(self, first: Arrival) -> float | None:
        """The rate of a writer that keeps a camera's pace. None for one that writes all it can."""
        later = self._frames.preview(PIPE_TRIAL_S)
        if not later:
            return None if later is None else 1 / PIPE_TRIAL_S
        times_s = np.array([arrival.monotonic_s for arrival in (first, *later)])
        gaps_s = np.diff(times_s)
        period_s = float(gaps_s[times_s[1:] > times_s[-1] - PIPE_TRIAL_S / 2].mean())
        if period_s < 1 / FASTEST_LIVE_PIPE_FPS:
            return None
        self._backlog = int(np.argmax(gaps_s > period_s / 2)) + 1
        return round(1 / period_s, 1)

    def _take(self, patience_s: float) -> Arrival:
        arrival = self._frames.take(None if self._camera.can_wait else patience_s)
        if arrival is None:
            lost = " that was whole" if self._camera.incomplete_frames else ""
            raise CameraDown(
                f"{self._name} sent no frame{lost} for {patience_s:g} s. Check its power and link."
            )
        return arrival

    def _advance(self, arrival: Arrival) -> float:
        before, self._before = self._before, arrival
        if self._fps:
            return arrival.index / self._fps
        if arrival is not before:
            step_s = self._clock.step_s(before, arrival)
            if arrival.index <= self._backlog:
                step_s = max(step_s, 1 / self.info.fps)
            self._time_s += max(step_s, LEAST_STEP_S)
        return self._time_s
