"""The control link to a camera, and features that it may or may not have."""

from __future__ import annotations

import socket
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

import telegenic
from telegenic import CameraError, GenicamError

from heattrail import InputError
from heattrail_drivers.live.address import Address
from heattrail_drivers.live.camera import CameraDown
from heattrail_drivers.live.gige.parameters import CONTROL_PORT

Value = TypeVar("Value")

HEARTBEAT_S = 3.0  # how long a camera stays with a controller that has died
ANSWER_S = 0.5
TRIES = 3
# GVCP's READREG for the control privilege. telegenicam cannot read without taking control.
_READ_PRIVILEGE = struct.pack(">BBHHHI", 0x42, 1, 0x0080, 4, 1, 0x0A00)
_ACCESS_DENIED = b"\x80\x06"
_CONTROL_BITS = 0b11
_REFUSED = "device answered"  # telegenicam tells its errors apart only by their text


class GigeDevice:
    """A camera under our control. Reads give None, and writes False, for what it refuses."""

    def __init__(self, address: Address) -> None:
        self.name = address.name
        self.changed: set[str] = set()
        with translated_errors(self.name):
            self.link = _connect(address)
            self.info = self.link.device_info()

    def close(self) -> None:
        with suppress(CameraError, ValueError):
            self.link.disconnect()

    def has(self, feature: str) -> bool:
        return self.link.has_feature(feature) and self._is_available(feature)

    def number(self, feature: str) -> float | None:
        if (value := _unless_refused(lambda: self.link.get_float(feature))) is not None:
            return value
        return _unless_refused(lambda: self.link.get_integer(feature))

    def text(self, feature: str) -> str | None:
        """Of a string or an enumeration."""
        return _unless_refused(lambda: self.link.get_string(feature))

    def entries(self, feature: str) -> list[str]:
        listed = _unless_refused(lambda: self.link.enum_entries(feature)) or []
        return [entry for entry in listed if self._is_available(feature + entry)]

    def choose(self, feature: str, entry: str) -> bool:
        is_offered = self.has(feature) and entry in self.entries(feature)
        return is_offered and self._ensure(feature, entry, self.link.get_enum, self.link.set_enum)

    def set_integer(self, feature: str, value: int) -> bool:
        return self._ensure(feature, value, self.link.get_integer, self.link.set_integer)

    def set_flag(self, feature: str, value: bool) -> bool:
        return self._ensure(feature, value, self.link.get_boolean, self.link.set_boolean)

    def set_number(self, feature: str, value: float) -> None:
        """Cameras round it, so the caller reads it back."""
        self._ensure(feature, value, self.link.get_float, self.link.set_float)

    def _is_available(self, name: str) -> bool:
        """telegenicam ignores availability. FLIR's descriptions name its nodes by a pattern."""
        flags = filter(self.link.has_feature, (f"{name}AvailExpr", f"{name}ImplExpr"))
        return all(self.number(flag) != 0 for flag in flags)

    def _ensure(
        self,
        feature: str,
        value: Value,
        read: Callable[[str], Value],
        write: Callable[[str, Value], None],
    ) -> bool:
        """Writes only a change, since some pause the stream, and believes only what reads back."""
        if _unless_refused(lambda: read(feature)) == value:
            return True
        _unless_refused(lambda: write(feature, value))
        self.link.invalidate_caches()
        if holds := _unless_refused(lambda: read(feature)) == value:
            self.changed.add(feature)
        return holds


def model_name(info: telegenic.DeviceInfo) -> str:
    return f"{info.manufacturer} {info.model}".strip()


@contextmanager
def translated_errors(name: str) -> Iterator[None]:
    try:
        yield
    except CameraError as error:
        raise CameraDown(f"The link to {name} failed: {error}.") from None
    except GenicamError as error:
        raise InputError(
            f"{name} cannot be used: {error}. `heattrail probe {name}` shows what it offers."
        ) from None


def _unless_refused(call: Callable[[], Value]) -> Value | None:
    try:
        return call()
    except GenicamError:
        return None
    except CameraError as error:
        if _REFUSED not in str(error):
            raise
        return None


def _connect(address: Address) -> telegenic.Camera:
    try:
        ip = socket.gethostbyname(address.host)
    except (OSError, UnicodeError):
        raise CameraDown(f"{address.name} has no address. Check the host's name.") from None
    if _is_controlled(address.name, ip):
        time.sleep(HEARTBEAT_S + ANSWER_S)  # its controller may be dead, or our own last worker
        if _is_controlled(address.name, ip):
            raise CameraDown(
                f"Another program controls {address.name}, and it takes one at a time. "
                "Close that program or stream."
            )
    link = telegenic.Camera(ip, gvcp_timeout=ANSWER_S, retries=TRIES, heartbeat_timeout=HEARTBEAT_S)
    link.connect()
    return link


def _is_controlled(name: str, ip: str) -> bool:
    """Asked first, since a camera in use may ignore a second controller as if it were absent."""
    with socket.socket(type=socket.SOCK_DGRAM) as asker:
        asker.settimeout(ANSWER_S)
        for _ in range(TRIES):
            with suppress(OSError):
                asker.connect((ip, CONTROL_PORT))
                asker.send(_READ_PRIVILEGE)
                reply = asker.recv(64)
                privilege = int.from_bytes(reply[8:12])
                return reply.startswith(_ACCESS_DENIED) or bool(privilege & _CONTROL_BITS)
    raise CameraDown(
        f"{name} does not answer. Check its power and cable, and that this computer has an "
        "address in its subnet."
    )
