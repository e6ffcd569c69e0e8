"""flir://: 16-bit counts from the raw RTSP stream (RFC 4175) of a FLIR camera."""

from __future__ import annotations

import math
import re
import struct
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from heattrail import InputError
from heattrail.arrays import Array
from heattrail_drivers.live.address import Address
from heattrail_drivers.live.camera import Camera, CameraDown, CameraFacts, Grab
from heattrail_drivers.live.rtsp.sdp import Format, SessionDescription
from heattrail_drivers.live.rtsp.session import TRANSPORTS, RtspSession

_MAX_PIXELS = 4096 * 4096  # several times the largest thermal sensor
_DTYPES = {"big": ">u2", "little": "<u2"}
_PARAMETERS = {"byte_order": "big|little", "payload_type": "NUMBER", "transport": "tcp|udp"}
_EXTENDED_SEQUENCE_BYTES = 2  # not read: FFmpeg, for one, leaves it at zero
_SEGMENT = struct.Struct(">HHH")  # bytes; field bit and line; continuation bit and first pixel
_TOP_BIT = 0x8000
_MAX_MISFITS = 10  # frames in a row that arrive whole and still do not fill the picture
_BYTES_PER_PIXEL, _SPARE_BYTES = 4, 1 << 16  # twice the pixels, which leaves room for headers
_NOTE = (
    "The stream carries no calibration. Give calibration=PICTURE.jpg, a radiometric JPEG from "
    "this camera, or two blackbody readings."
)


@dataclass(frozen=True, slots=True)
class RawParameters:
    name: str
    dtype: str
    payload_type: int | None
    transport: str

    @classmethod
    def parse(cls, address: Address) -> RawParameters:
        given = {key: value.lower() for key, value in address.parameters(_PARAMETERS).items()}
        for key, value in given.items():
            if not re.fullmatch(_PARAMETERS[key].replace("NUMBER", "[0-9]{1,3}"), value):
                raise InputError(f"{address.name} has a wrong {key}. Give {_PARAMETERS[key]}.")
        return cls(
            address.name,
            _DTYPES[given.get("byte_order", "big")],
            int(given["payload_type"]) if "payload_type" in given else None,
            given.get("transport", TRANSPORTS[0]),
        )

    def choose(self, description: SessionDescription) -> Format:
        """The largest raw format, unless the URL names one. Beside grey, 4:2:2 is a picture."""
        usable = [form for form in description.formats if _holds_counts(form)]
        if not usable:
            raise InputError(
                f"{self.name} offers no raw 16-bit stream, only: {description.offer}. Use rtsp:// "
                "for its picture without temperatures, or pipe:// for counts from FLIR's SDK."
            )
        if not (usable := [f for f in usable if self.payload_type in (None, f.payload_type)]):
            raise InputError(
                f"{self.name} has no raw 16-bit stream of payload type {self.payload_type}. "
                f"It offers: {description.offer}. Leave payload_type out."
            )
        form = max(usable, key=lambda f: (f.settings["depth"] == "16", pixel_count(f)))
        if pixel_count(form) > _MAX_PIXELS:
            raise InputError(
                f"{self.name} offers {form}, and the limit is {_MAX_PIXELS:,} pixels. "
                "Choose a smaller stream with payload_type."
            )
        return form


def pixel_count(form: Format) -> int:
    return math.prod(form.size or (0,))


def _holds_counts(form: Format) -> bool:
    """RFC 4175 has no 16-bit grey, so standard senders pass counts off as 8-bit 4:2:2."""
    layout = form.settings.get("sampling", "").lower(), form.settings.get("depth")
    two_bytes = layout in (("mono", "16"), ("grayscale", "16"), ("ycbcr-4:2:2", "8"))
    is_progressive = "interlace" not in form.settings
    return form.encoding == "RAW" and form.size is not None and two_bytes and is_progressive


def read_frame(payloads: Sequence[bytes], width: int, height: int, dtype: str) -> Array | None:
    """None unless the segments cover the picture exactly once, from top to bottom."""
    pieces, position = [], None  # in bytes, from the start of line 0
    for payload in payloads:
        size, at, headers, offset = len(payload), _EXTENDED_SEQUENCE_BYTES, [], _TOP_BIT
        while offset & _TOP_BIT:
            if at + _SEGMENT.size > size:
                return None
            headers.append(header := _SEGMENT.unpack_from(payload, at))
            at, offset = at + _SEGMENT.size, header[2]
        end = at
        for length, line, offset in headers:
            start = 2 * (line * width + (offset & ~_TOP_BIT))
            if position is None:
                position = 2 * line * width  # the first line need not have the number 0
            if start != position or line & _TOP_BIT:
                return None
            position, end = position + length, end + length
        if end > size:
            return None
        pieces.append(payload[at:end])
    data = b"".join(pieces)
    if len(data) != 2 * width * height:
        return None
    return np.frombuffer(data, dtype).reshape(height, width).astype(np.uint16)


def open_camera(address: Address) -> Camera:
    parameters = RawParameters.parse(address)
    session = RtspSession(address)
    try:
        return RawCamera(session, parameters)
    except BaseException:
        session.close()
        raise


def check(address: Address) -> None:
    RawParameters.parse(address)


def probe(address: Address) -> dict[str, Any]:
    parameters = RawParameters.parse(address)
    with closing(RtspSession(address)) as session:
        return session.report(parameters.choose)


class RawCamera(Camera):
    def __init__(self, session: RtspSession, parameters: RawParameters) -> None:
        self._session, self._dtype = session, parameters.dtype
        self._form = form = parameters.choose(session.description)
        self._width, self._height = form.size or (0, 0)
        self.facts = CameraFacts(fps=form.fps, note=_NOTE)
        self._misfits = 0
        self._is_first = True
        session.play(
            form, parameters.transport, _BYTES_PER_PIXEL * pixel_count(form) + _SPARE_BYTES
        )

    def grab(self, timeout_s: float) -> Grab | None:
        deadline_s = time.monotonic() + timeout_s
        while unit := self._session.next_unit(deadline_s):
            pixels = None
            if not unit.broken:
                pixels = read_frame(unit.payloads, self._width, self._height, self._dtype)
            is_first, self._is_first = self._is_first, False
            if pixels is not None:
                self.incomplete_frames += unit.lost_before // len(unit.payloads)  # lost entirely
                self._misfits = 0
                return Grab(pixels, unit.clock_s)
            # A viewer may join within a frame, which is no loss.
            self.incomplete_frames += unit.broken or not is_first
            self._misfits += not (unit.broken or unit.lost_before)
            if self._misfits >= _MAX_MISFITS:
                raise CameraDown(
                    f"{self._session.name} sends frames that are not the {self._form} it "
                    "announced. If that stays so, report it with the output of `heattrail probe`."
                )
            if time.monotonic() >= deadline_s:
                break
        return None

    def close(self) -> None:
        self._session.close()
