"""Alarms on the hottest part of an area."""

from __future__ import annotations

import math
from dataclasses import replace

import cv2
import numpy as np

from heattrail.arrays import Array, Region
from heattrail.frame import Frame
from heattrail.geometry import Size
from heattrail.rules import shapes
from heattrail.rules.kinds import TemperatureAlarm
from heattrail.rules.results import RuleEvent
from heattrail.rules.shapes import Points
from heattrail.rules.veil import Veil
from heattrail.rules.watch import Announce, Watch
from heattrail.shutter import Shutter

# An alarm clears this far below its threshold. Hot things flicker more, hence the share.
CLEAR_K, CLEAR_SHARE, CLEAR_S = 1.0, 0.02, 2.0
DIP_S = 0.25  # a flame's flicker does not restart the wait
# Views are compared by cells, which average the noise away.
CELLS_A_SIDE, SAME_K = 16, 0.3
NO_READING = "has no two pixels side by side that hold a temperature. Move or widen it."
NO_VIEW = "has not had a clear view yet. The lens may be covered or fogged."
VEILED = "cannot see whether it has cooled, since the view has faded. Check the lens."
VEIL_EVERY_S = 0.5
LONGEST_VEIL_S = 120.0  # a scene that has cooled all over looks the same, and thick fog is blind


class HotSpot:
    """The highest temperature that two pixels side by side both reach: one alone may be dead."""

    def __init__(self, points: Points, size: Size) -> None:
        mask = shapes.covered_pixels(points, size)
        if not ((mask[1:] & mask[:-1]).any() or (mask[:, 1:] & mask[:, :-1]).any()):
            outline = np.zeros(mask.shape, np.uint8)  # a sliver between the pixels' centres
            corners = np.floor(points).astype(np.int32)
            mask = cv2.polylines(outline, [corners], True, 1, lineType=cv2.LINE_4) > 0
        x, y, w, h = cv2.boundingRect(mask.astype(np.uint8))
        self._region = slice(y, y + h), slice(x, x + w)
        self._mask = mask[self._region]
        self.is_elsewhere = _cells(mask.astype(np.float32)) == 0
        self._bits = self._mask * np.uint16(0xFFFF)
        self._counts = np.zeros((h + 1, w + 1), np.uint16)  # the rim parts each row from the next

    def read(self, frame: Frame) -> tuple[float | None, bool]:
        """The temperature in °C, and whether it is saturated."""
        if frame.calibration is None:
            return None, False
        if frame.pixels.dtype == np.uint16:  # counts rise with heat, so only one is converted
            np.bitwise_and(frame.pixels[self._region], self._bits, out=self._counts[:-1, :-1])
            if count := _best_pair(self._counts, 0):
                pixel = np.array([count], np.uint16)
                temp_c = float(frame.calibration.to_celsius(pixel)[0])
                if math.isfinite(temp_c):
                    return temp_c, bool(frame.calibration.is_saturated(pixel)[0])
        temps_c = np.full(self._counts.shape, -np.inf, np.float32)
        np.fmax(frame.temperatures_c(self._region), -np.inf, temps_c[:-1, :-1], where=self._mask)
        temp_c = _best_pair(temps_c, -math.inf)
        return temp_c if math.isfinite(temp_c) else None, False


def _cells(picture: Array) -> Array:
    return cv2.resize(picture, (CELLS_A_SIDE, CELLS_A_SIDE), interpolation=cv2.INTER_AREA)


def _cells_c(frame: Frame) -> Array:
    return Frame(_cells(frame.pixels), calibration=frame.calibration).temperatures_c()


def _sparse(frame: Frame) -> Region:
    """Enough pixels for the cells. Whole counts would round a faint pattern away."""
    step = max(min(frame.width, frame.height) // (8 * CELLS_A_SIDE), 1)
    return slice(None, None, step), slice(None, None, step)


def _best_pair(rimmed: Array, nothing: float) -> float:
    flat, row = rimmed.ravel(), rimmed.shape[1]
    return float(max(np.minimum(flat[n:], flat[:-n]).max(initial=nothing) for n in (1, row)))


class HeatWatch(Watch):
    def __init__(self, rule: TemperatureAlarm, announce: Announce) -> None:
        super().__init__(rule, announce)
        self._rule = rule
        self._clear_c = rule.above_c - max(CLEAR_K, CLEAR_SHARE * rule.above_c)
        self._held_s: float | None = None  # for how long the readings have called for a change
        self._dip_s = 0.0
        self._spot: HotSpot | None = None
        self._last_hot: Frame | None = None
        self._has_seen_scene = False
        self._veil, self._unlooked_s = Veil(), VEIL_EVERY_S
        self._veiled_s = 0.0

    def _prepare(self) -> None:
        self._spot = None  # only a real frame's size is worth a mask

    def measure(self, frame: Frame, shutter: Shutter, *, shows_scene: bool) -> None:
        """A cover is cool, so only a frame that shows the scene can clear an alarm."""
        if not shutter.is_fresh:
            return
        self._spot = self._spot or HotSpot(self.state.points, (frame.width, frame.height))
        rule, alarm_on = self._rule, self.state.alarm_on
        temp_c, saturated = self._spot.read(frame)
        self.problem = None if temp_c is not None else f"Rule {rule.name!r} {NO_READING}"
        if temp_c is not None and temp_c >= self._clear_c:
            self._last_hot = frame
        if shows_scene:
            self._look_around(frame, self._spot, shutter.elapsed_s)
        if alarm_on and not (shows_scene or self._is_same_view(frame, self._spot)):
            self._held_s = None
        elif alarm_on and shows_scene and self._is_veiled(temp_c, shutter.elapsed_s):
            self._held_s, self.problem = None, f"Rule {rule.name!r} {VEILED}"
        elif temp_c is not None and self._is_due(temp_c, shutter):
            alarm_on, self._held_s = not alarm_on, None
            kind = "temperature.alarm" if alarm_on else "temperature.clear"
            self._announce(RuleEvent(kind, rule.name, temp_c=temp_c, saturated=saturated))
        self._has_seen_scene |= shows_scene or self._last_hot is not None  # a cover is cool
        if not self._has_seen_scene:
            self.problem, temp_c = self.problem or f"Rule {rule.name!r} {NO_VIEW}", None
        self.state = replace(self.state, alarm_on=alarm_on, temp_c=temp_c, saturated=saturated)

    def close(self, reason: str) -> None:
        if self.state.alarm_on:
            name, temp_c = self._rule.name, self.state.temp_c
            self._announce(RuleEvent("temperature.clear", name, temp_c=temp_c, reason=reason))

    def _look_around(self, frame: Frame, spot: HotSpot, elapsed_s: float) -> None:
        self._unlooked_s += elapsed_s
        if self._unlooked_s >= VEIL_EVERY_S and frame.calibration is not None:
            cells_c = _cells(frame.temperatures_c(_sparse(frame)))
            around_c = np.where(spot.is_elsewhere, cells_c, np.nan)
            self._veil.see(around_c, self._unlooked_s, is_alarm_on=self.state.alarm_on)
            self._unlooked_s = 0.0

    def _is_veiled(self, temp_c: float | None, elapsed_s: float) -> bool:
        if temp_c is None or not temp_c < self._clear_c <= self._veil.hottest_behind_c(temp_c):
            self._veiled_s = 0.0
            return False
        self._veiled_s += elapsed_s
        if self._veiled_s >= LONGEST_VEIL_S:
            self._veil = Veil()
        return True

    def _is_same_view(self, frame: Frame, spot: HotSpot) -> bool:
        """A plain wall looks like a cover once the one hot thing on it has cooled."""
        if self._last_hot is None:
            return False
        is_same = np.abs(_cells_c(frame) - _cells_c(self._last_hot)) < SAME_K
        return bool(is_same[spot.is_elsewhere].all() and is_same.mean() > 0.5)

    def _is_due(self, temp_c: float, shutter: Shutter) -> bool:
        if self.state.alarm_on:
            excess_k, wait_s, longest_dip_s = self._clear_c - temp_c, CLEAR_S, 0.0
        else:
            excess_k, wait_s, longest_dip_s = temp_c - self._rule.above_c, self._rule.for_s, DIP_S
        if excess_k <= 0:
            self._dip_s += shutter.elapsed_s
            if self._dip_s >= longest_dip_s:
                self._held_s = None
            return False
        self._dip_s = 0.0
        self._held_s = 0.0 if self._held_s is None else self._held_s + shutter.elapsed_s
        has_waited = self._held_s >= wait_s - 1e-6  # frame times add up with rounding errors
        return has_waited and excess_k > shutter.margin_k
