"""From the user's options, and the constants a camera stores, to a source's calibration."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from heattrail import (
    Calibration,
    FlirCalibration,
    InputError,
    LinearCalibration,
    TwoPointCalibration,
    UnitCalibration,
    WideCalibration,
)
from heattrail.arrays import Array
from heattrail.radiometry import ZERO_C_IN_K, CountCalibration
from heattrail_drivers.files.location import Location
from heattrail_drivers.files.reader import Constants, Picture
from heattrail_drivers.formats import open_reader
from heattrail_drivers.options import SCENE_OPTIONS, SourceOptions

_READINGS = re.compile(r"[\d\s.,:+eE-]*[:,][\d\s.,:+eE-]*")
# No scene is colder all over than the coldest air on Earth, or hotter all over than a furnace.
COLDEST_SCENE_C, HOTTEST_SCENE_C = -90.0, 2500.0
# Outside a furnace, it is the scale that is too large.
HOTTEST_USUAL_SCENE_C = 500.0


class UnusableOptions(InputError):
    def __init__(self, text: str, names: Sequence[str] = ()) -> None:
        super().__init__(text)
        self.names = names


class ImpossibleScene(UnusableOptions):
    """The options would give temperatures that the scene cannot have."""


class Calibrator:
    """Decides once how a source gets its temperatures, and refuses options that cannot work.

    `name` stands in messages.
    """

    def __init__(
        self, name: str, options: SourceOptions, first: Picture, confine_to: Path | None = None
    ) -> None:
        self._name, self._given = name, options.radiometry
        self._fixed: Calibration | None = None
        self._from_constants = lru_cache(maxsize=4)(self._flir)
        self._from_stored = lru_cache(maxsize=4)(self._adjusted)
        self.note: str | None = None  # why there are no temperatures, and how to get them

        if first.pixels.dtype == np.uint8:
            self._allow((), "its 8-bit pictures hold no temperatures")
            self.note = (
                "8-bit pictures hold no temperatures, and are tracked by brightness or colour. "
                "For temperatures, use the camera's own radiometric file."
            )
        elif first.pixels.dtype == np.float32:
            self._fixed = self._given_for_floats(options, first)
        elif given := self._given_for_counts(options, first, confine_to):
            own = first.stored if isinstance(first.stored, CountCalibration) else first
            max_count = first.max_count or own.max_count or given.max_count
            self._fixed = replace(given, max_count=max_count, no_data_count=own.no_data_count)
        elif first.constants is None and first.stored is None:
            self._allow((), "it holds 16-bit counts, which need scale or calibration")
            self.note = (
                "These 16-bit counts come without a calibration. For temperatures, set scale "
                "(kelvin per count, such as 0.01) if the camera is linear, or else calibration."
            )
        self._unconfirmed = [key for key in ("scale", "offset_c", "unit") if key in self._given]
        calibration = self.for_frame(first)
        is_limited = isinstance(calibration, CountCalibration)
        self.range_c = calibration.range_c if calibration and is_limited else None

    @property
    def radiometric(self) -> bool:
        return self.note is None

    def for_frame(self, picture: Picture) -> Calibration | None:
        """The same object for as long as a camera's stored constants stay the same."""
        if self._fixed is not None:
            if self._unconfirmed:
                self._confirm(self._fixed, picture.pixels)
            return self._fixed
        if picture.stored is not None:
            return self._from_stored(picture.stored)
        if picture.constants is None:
            return None
        return self._from_constants(picture.constants, self._name)

    def _given_for_floats(self, options: SourceOptions, first: Picture) -> Calibration | None:
        values = np.nan_to_num(first.pixels)
        are_counts = values.any() and not (values % 1).any()  # signed, or of over 16 bits
        if are_counts and options.scale is not None and options.unit is None:
            return WideCalibration(*self._linear(options.scale))
        self._allow(("unit",), "its float pictures hold finished values, and take only unit")
        if options.unit is None and first.stored is None:
            self.note = (
                "These counts come without a calibration. For temperatures, set scale and offset_c "
                "(0.01 and 0 for hundredths of a °C), or unit if they are whole degrees."
                if are_counts
                else "Float pictures do not state their unit. For temperatures, set unit to "
                "celsius, kelvin or fahrenheit."
            )
        return None if options.unit is None else UnitCalibration(options.unit)

    def _linear(self, scale: float) -> tuple[float, float]:
        self._allow(("scale", "offset_c"), "with scale, its counts are finished temperatures")
        return scale, self._given.get("offset_c", -ZERO_C_IN_K)

    def _given_for_counts(
        self, options: SourceOptions, first: Picture, confine_to: Path | None
    ) -> CountCalibration | None:
        if location := calibration_file(options, confine_to):
            self._allow(("calibration", *SCENE_OPTIONS), "calibration already converts its counts")
            return self._flir(load_constants(location), location.name)
        if options.calibration is not None:
            return self._two_point(options.calibration)
        if first.constants is not None:
            self._allow(SCENE_OPTIONS, "it brings FLIR's own calibration")
        elif options.scale is not None:
            return LinearCalibration(*self._linear(options.scale))
        return None

    def _confirm(self, calibration: Calibration, pixels: Array) -> None:
        """Judges the user's scale or unit by the first picture that holds readings."""
        celsius = calibration.to_celsius(pixels)
        if not (pixels.any() and (known := celsius[np.isfinite(celsius)]).size):
            return
        cold_c, usual_c, warm_c = np.percentile(known, (5, 50, 95))
        is_bare_scale = self._unconfirmed == ["scale"]
        if warm_c < COLDEST_SCENE_C or cold_c > HOTTEST_SCENE_C:
            exception = ""
        elif is_bare_scale and cold_c > HOTTEST_USUAL_SCENE_C:
            exception = " If it is that hot, confirm it with offset_c -273.15."
        else:
            self._unconfirmed = []
            return
        given = " and ".join(f"{key} {self._given[key]}" for key in self._unconfirmed)
        remedy = "Check the unit."
        if "scale" in self._given:
            remedy = "Check the camera's scale and offset; raw counts need calibration instead."
        raise ImpossibleScene(
            f"With {given}, the scene in {self._name} would be at {usual_c:.0f} °C. "
            f"{remedy}{exception}",
            self._unconfirmed,
        )

    def _allow(self, usable: tuple[str, ...], reason: str) -> None:
        if unusable := [option for option in self._given if option not in usable]:
            listed = " and ".join(unusable)
            text = f"{listed} cannot take effect on {self._name}: {reason}. Leave out {listed}."
            raise UnusableOptions(text, unusable)

    def _scene(self) -> dict[str, Any]:
        return {key: float(self._given[key]) for key in SCENE_OPTIONS if key in self._given}

    def _adjusted(self, stored: Calibration) -> Calibration:
        if not self._given:
            return stored
        if isinstance(stored, FlirCalibration):
            return self._flir(tuple(asdict(stored).items()), self._name)
        if isinstance(stored, TwoPointCalibration):
            self._allow(
                ("emissivity", "reflected_c"),
                "its two blackbody readings take only emissivity and reflected_c",
            )
            if self._given.get("emissivity", stored.emissivity) == 1:
                self._allow(("emissivity",), "at emissivity 1, nothing counts as reflected")
            return replace(stored, **self._scene())
        self._allow((), "its pixels are finished temperatures")
        return stored

    def _flir(self, constants: Constants, name: str) -> FlirCalibration:
        try:
            # Merged before they are checked, so that an option can replace an absurd setting.
            fields: dict[str, Any] = dict(constants) | self._scene()
            return FlirCalibration(**fields)
        except InputError as error:
            raise InputError(
                f"{name} has an unusable calibration: {error} Replace a stored setting with "
                f"{', '.join(SCENE_OPTIONS)}, or all of them with calibration."
            ) from None

    def _two_point(self, text: str) -> TwoPointCalibration:
        self._allow(
            ("calibration", "emissivity", "reflected_c"),
            "two blackbody readings take only emissivity and reflected_c",
        )
        if "emissivity" not in self._given:
            self._allow(("calibration",), "without emissivity, nothing counts as reflected")
        try:
            pairs = [[float(part) for part in pair.split(":")] for pair in text.split(",")]
            (cold_counts, cold_c), (hot_counts, hot_c) = sorted(pairs)
        except ValueError:
            raise InputError(
                f"calibration is {text!r}. Give two blackbody readings as "
                "COUNTS:CELSIUS,COUNTS:CELSIUS, or a radiometric JPEG."
            ) from None
        return TwoPointCalibration(cold_counts, cold_c, hot_counts, hot_c, **self._scene())


def calibration_file(options: SourceOptions, confine_to: Path | None) -> Location | None:
    """The file that `calibration` names, or None if it is unset or gives blackbody readings."""
    if options.calibration is None or _READINGS.fullmatch(options.calibration):
        return None
    return Location(options.calibration, confine_to)


def load_constants(location: Location) -> Constants:
    remedy = "Give a radiometric JPEG from the same camera, or COUNTS:CELSIUS,COUNTS:CELSIUS."
    try:
        with closing(open_reader(location)) as reader:
            constants = reader.first().constants
    except InputError as error:
        raise InputError(f"calibration cannot be used: {error}") from None
    if constants is None:
        raise InputError(f"The calibration file {location.name} holds no FLIR data. {remedy}")
    return constants
