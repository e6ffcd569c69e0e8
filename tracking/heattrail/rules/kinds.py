"""Rules as the user states them. One that cannot work is refused when it is made."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar

from heattrail.detection.warm.limits import (
    FARTHEST_PX,
    checked_range,
    size_range,
    temperature_range,
)
from heattrail.errors import InputError
from heattrail.geometry import Point, Size
from heattrail.radiometry import ZERO_C_IN_K
from heattrail.rules import shapes
from heattrail.rules.shapes import Points

MAX_POINTS = 256
SAME_POINT_PX = 1e-3
GLITCH_S = 0.5  # a temperature alarm waits for this long, unless it is told otherwise
TALLEST_M = 20.0  # a least height beyond this was meant in centimetres
DIRECTIONS = ("right", "left")
# They say who is told of an event, which is not the engine's concern.
ALARM_FIELDS = ("alarm", "schedule", "dwell_only", "quiet_s")


@dataclass(frozen=True, slots=True)
class Limits:
    """Which tracks count. Sizes limit a box's longer side, and temperatures its warmest part."""

    labels: tuple[str, ...] = ()
    min_size_px: float | None = None
    max_size_px: float | None = None
    min_temp_c: float | None = None
    max_temp_c: float | None = None
    min_height_m: float | None = None
    max_height_m: float | None = None
    min_speed_m_s: float | None = None
    max_speed_m_s: float | None = None

    def __post_init__(self) -> None:
        labels = [self.labels] if isinstance(self.labels, str) else self.labels
        object.__setattr__(self, "labels", tuple(label.strip().casefold() for label in labels))
        size_range(self.min_size_px, self.max_size_px)
        temperature_range(self.min_temp_c, self.max_temp_c)
        checked_range("height_m", self.min_height_m, self.max_height_m, 0.0)
        if (self.min_height_m or 0) > TALLEST_M:
            raise InputError(
                f"min_height_m is {self.min_height_m:g}, and nothing that passes is so tall. Give "
                f"metres, up to {TALLEST_M:g}."
            )
        checked_range("speed_m_s", self.min_speed_m_s, self.max_speed_m_s, 0.0)

    @property
    def need_ground(self) -> bool:
        metres = self.min_height_m, self.max_height_m, self.min_speed_m_s, self.max_speed_m_s
        return any(limit is not None for limit in metres)

    @property
    def need_temperatures(self) -> bool:
        return self.min_temp_c is not None or self.max_temp_c is not None


@dataclass(frozen=True)
class Rule:
    """`size` is that of the picture that the points refer to; without it, the first one seen."""

    kind: ClassVar[str]
    fewest_points: ClassVar[int] = 3

    name: str
    points: Points
    size: Size | None = dataclasses.field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if len(self.points) > MAX_POINTS:
            raise self._error(f"has {len(self.points)} points. Give at most {MAX_POINTS}")
        if len(self.points) < self.fewest_points:
            raise self._error(f"has too few points. Give {self.fewest_points} or more, as [x, y]")
        points: list[Point] = []
        try:
            pairs = [(float(x), float(y)) for x, y in self.points]
        except (TypeError, ValueError):
            raise self._error("has points that are not pairs. Give [[x, y], [x, y]]") from None
        for x, y in pairs:
            if not (abs(x) <= FARTHEST_PX and abs(y) <= FARTHEST_PX):  # NaN fails too
                raise self._error(f"has the point [{x:g}, {y:g}]. Give pixels of the picture")
            if not points or math.dist(points[-1], (x, y)) > SAME_POINT_PX:
                points.append((x, y))
        object.__setattr__(self, "points", tuple(points))
        self._check_extent()
        if self.size is not None:
            object.__setattr__(self, "size", tuple(self.size))
            if not all(1 <= side <= FARTHEST_PX for side in self.size):
                raise self._error(f"has the size {list(self.size)}. Give [width, height] in pixels")
            if overhang := self.overhang(self.size):
                raise self._error(overhang)

    @property
    def needs_temperatures(self) -> bool:
        return True

    @property
    def timed_field(self) -> str | None:
        """The field in which the user has stated a duration or a speed."""
        return None

    def overhang(self, size: Size) -> str | None:
        """What is wrong, if a point overhangs the picture by more than the picture's own size."""
        for values, side in zip(zip(*self.points, strict=True), size, strict=True):
            if not (-side <= min(values) < side and 0 < max(values) <= 2 * side):
                return (
                    f"lies outside the picture of {size[0]}x{size[1]} px, or reaches far beyond "
                    "it. Move its points, or give the `size` of the picture that they refer to"
                )
        return None

    def _check_extent(self) -> None:
        if shapes.area(self.points) <= 1:
            raise self._error(
                "encloses no area. Give its corners in pixels, in order around its outline"
            )

    def _check_duration(self, field: str, value_s: float | None) -> None:
        if value_s is not None and not 0 <= value_s < math.inf:
            raise self._error(f"has a {field} of {value_s:g}. Give seconds, from 0 up")

    def _error(self, text: str) -> InputError:
        return InputError(f"Rule {self.name!r} {text}.")


@dataclass(frozen=True)
class TrackRule(Rule):
    limits: Limits = dataclasses.field(default=Limits(), kw_only=True)

    @property
    def needs_temperatures(self) -> bool:
        return self.limits.need_temperatures

    @property
    def timed_field(self) -> str | None:
        speeds = "min_speed_m_s", "max_speed_m_s"
        return next((name for name in speeds if getattr(self.limits, name) is not None), None)


@dataclass(frozen=True)
class Line(TrackRule):
    """`direction` is the side crossed to, looking from the first point on; None is both."""

    kind = "line"
    fewest_points = 2

    direction: str | None = None
    right_name: str | None = None  # what people call a crossing to that side, such as "in"
    left_name: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.direction not in (None, *DIRECTIONS):
            raise self._error(f"has the direction {self.direction!r}. Give right or left")
        if self.called("right") == self.called("left"):
            raise self._error(f"calls both directions {self.called('left')!r}. Give two names")

    def name_of(self, direction: str) -> str | None:
        return self.right_name if direction == "right" else self.left_name

    def called(self, direction: str) -> str:
        return self.name_of(direction) or direction

    def _check_extent(self) -> None:
        if shapes.length(list(pairwise(self.points))) < 2:
            raise self._error("has no length. Give points in pixels, at least 2 apart")


@dataclass(frozen=True)
class Zone(TrackRule):
    kind = "zone"

    dwell_s: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_duration("dwell_s", self.dwell_s)

    @property
    def timed_field(self) -> str | None:
        return "dwell_s" if self.dwell_s else super().timed_field


@dataclass(frozen=True)
class TemperatureAlarm(Rule):
    kind = "temperature"

    above_c: float
    for_s: float = GLITCH_S

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_duration("for_s", self.for_s)
        if not -ZERO_C_IN_K <= self.above_c < math.inf:
            raise self._error(f"has an above_c of {self.above_c:g}. Give a temperature in °C")

    @property
    def timed_field(self) -> str | None:
        return "for_s" if self.for_s > GLITCH_S else None


KINDS: dict[str, type[Rule]] = {kind.kind: kind for kind in (Line, Zone, TemperatureAlarm)}


def rule_from_fields(fields: Mapping[str, Any]) -> Rule:
    """From a `[[rules]]` table. None is as good as left out, and ALARM_FIELDS are skipped."""
    given = {k: value for k, value in fields.items() if value is not None and k not in ALARM_FIELDS}
    name, kind = given.get("name"), KINDS.get(given.pop("kind", ""))
    if kind is None:
        raise InputError(f"Rule {name!r} needs a kind. Choose from {', '.join(KINDS)}.")
    if issubclass(kind, TrackRule):
        limits = {f.name: given.pop(f.name) for f in dataclasses.fields(Limits) if f.name in given}
        try:
            given["limits"] = Limits(**limits)
        except InputError as error:
            raise InputError(f"Rule {name!r}: {error}") from None
    own = {field.name: field for field in dataclasses.fields(kind)}
    if foreign := [key for key in given if key not in own]:
        raise InputError(
            f"Rule {name!r} is a {kind.kind} rule, which has no {' or '.join(foreign)}. "
            "Leave that out, or change its kind."
        )
    for key, field in own.items():
        if key not in given and field.default is dataclasses.MISSING:
            raise InputError(f"Rule {name!r} lacks {key}, which a {kind.kind} rule needs. Add it.")
    return kind(**given)


def check_names(names: Iterable[str]) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise InputError(f"Two rules have the name {name!r}. Rename one.")
        seen.add(name)
