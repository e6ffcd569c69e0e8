"""What a camera's driver has to supply."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

from heattrail import InputError
from heattrail.arrays import Array
from heattrail_drivers.files.reader import Constants


class CameraDown(InputError):
    """The camera is absent, silent, busy or gone. Unlike a plain InputError, it may pass."""


class LoginRefused(InputError):
    """Cameras lock an address out after a few wrong logins, so the next try has to wait."""

    retry_after_s = 600.0
    is_forbidden = False  # the login may be right, and this stream closed to its user

    @classmethod
    def by(cls, camera: str, *, is_forbidden: bool = False) -> LoginRefused:
        refusal = cls(f"{camera} refuses the login. Check the user name and password.")
        refusal.is_forbidden = is_forbidden
        return refusal


@dataclass(frozen=True, slots=True)
class CameraFacts:
    """At most one of `scale` and `constants` is set, and only if it is known to be right."""

    model: str | None = None
    fps: float | None = None
    scale: float | None = None  # kelvin per count
    constants: Constants | None = None
    note: str | None = None  # why there are no temperatures, and how to get them
    max_count: int | None = None  # where it saturates, if under 16 bits


@dataclass(frozen=True, slots=True)
class Grab:
    pixels: Array  # whole, owned, without telemetry; uint16 in native order, or uint8 grey or BGR
    clock_s: float | None = None  # on the camera's own clock, from any origin
    in_ffc: bool = False  # the camera says that it is correcting its flat field


class Camera(ABC):
    """One thread opens it and grabs; `trigger_ffc` may come from another.

    Opening gives up within a few seconds. It raises `CameraDown` if trying again may help, and
    `InputError` if the user must change something. No message holds a password.
    """

    facts: CameraFacts
    incomplete_frames = 0  # dropped because a part never came
    can_wait = False  # a sender that waits for its reader, as on a pipe, loses no frame
    may_be_live = True  # False where the frames are known to be stored ones

    @abstractmethod
    def grab(self, timeout_s: float) -> Grab | None:
        """The next whole frame, or None if none came in time. Raises EOFError at a proper end."""

    @abstractmethod
    def close(self) -> None:
        """Never raises."""

    def trigger_ffc(self) -> None:
        raise InputError("This camera takes no flat-field command over this link.")
