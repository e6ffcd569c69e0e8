"""A Lepton on a PureThermal board. Its telemetry footer says what its counts mean."""

from __future__ import annotations

from dataclasses import dataclass, replace

from heattrail.arrays import Array
from heattrail_drivers.live.camera import CameraDown, Grab
from heattrail_drivers.live.usb.devices import VideoNode
from heattrail_drivers.live.usb.video import PlainCamera, VideoLink

USB_ID = "1e4e:0100"
PICTURE_ROWS = {80: 60, 160: 120}  # by width
FIRST_FRAME_S = 3.0  # the sensor may start with a flat-field correction

# Places among the footer's 16-bit words.
STATUS, TLINEAR_ENABLED, TLINEAR_RESOLUTION = 3, 208, 209
FFC_STATE, FFC_RUNNING, AGC_ENABLED = 0x30, 0x20, 0x1000
KELVIN_PER_COUNT = {0: 0.1, 1: 0.01}  # by resolution

NO_FOOTER_NOTE = (
    "Without its telemetry rows, the Lepton does not say whether TLinear is on. Leave size out, "
    "or update the PureThermal firmware; or give scale 0.01 if you know that it is on."
)
NOT_LINEAR_NOTE = (
    "The Lepton's TLinear mode is off. A radiometric model (2.5 or 3.5) has it on, unless another "
    "program switched it off. Other models need a calibration."
)


@dataclass(frozen=True, slots=True)
class Telemetry:
    in_ffc: bool
    scale: float | None

    @classmethod
    def read(cls, footer: Array) -> Telemetry:
        words = footer.ravel()
        status = int(words[STATUS])
        is_linear = words[TLINEAR_ENABLED] == 1 and not status & AGC_ENABLED
        scale = KELVIN_PER_COUNT.get(int(words[TLINEAR_RESOLUTION])) if is_linear else None
        return cls(status & FFC_STATE == FFC_RUNNING, scale)


class LeptonCamera(PlainCamera):
    def __init__(self, node: VideoNode, size: str | None) -> None:
        pixel_format, (width, height) = node.mode(raw=True, size=size)
        super().__init__(node, VideoLink(node, pixel_format, (width, height)))
        self._rows = PICTURE_ROWS.get(width, height)
        self._has_footer = (height - self._rows) * width > TLINEAR_RESOLUTION
        self.facts = replace(self.facts, note=NO_FOOTER_NOTE)
        if self._has_footer:
            try:
                self._learn_scale()
            except BaseException:
                self.close()
                raise

    def grab(self, timeout_s: float) -> Grab | None:
        if (grab := super().grab(timeout_s)) is None:
            return None
        in_ffc = False
        if self._has_footer:
            telemetry = Telemetry.read(grab.pixels[self._rows :])
            if telemetry.scale != self.facts.scale:  # as on an automatic change of gain
                raise CameraDown("The Lepton changed its temperature scale, and must be reopened.")
            in_ffc = telemetry.in_ffc
        return Grab(grab.pixels[: self._rows], grab.clock_s, in_ffc)

    def _learn_scale(self) -> None:
        if (first := super().grab(FIRST_FRAME_S)) is None:
            raise CameraDown("The Lepton sends no frames. Press it into its socket, and replug it.")
        scale = Telemetry.read(first.pixels[self._rows :]).scale
        self.facts = replace(self.facts, scale=scale, note=None if scale else NOT_LINEAR_NOTE)
