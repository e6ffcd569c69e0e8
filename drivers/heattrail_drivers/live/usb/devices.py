"""The attached cameras, as the kernel lists them, and the one that a URL means."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import quote, unquote

from heattrail import InputError
from heattrail_drivers.live.address import Address
from heattrail_drivers.live.camera import CameraDown
from heattrail_drivers.live.usb.v4l2 import Size, capture_formats

SYS, DEV = Path("/sys"), Path("/dev")
Y16 = "Y16 "
# What OpenCV turns into BGR. Uncompressed comes first, as it keeps small targets.
PICTURE_FORMATS = ("YUYV", "UYVY", "YU12", "YV12", "NV12", "BGR3", "RGB3", "GREY", "MJPG", "JPEG")
LARGEST_DEFAULT_PIXELS = 1280 * 1024  # the largest thermal sensors; more is only scaled up


@dataclass(frozen=True, slots=True)
class VideoNode:
    path: Path
    model: str
    usb_folder: Path  # in sysfs; a camera's nodes and serial port all lie under it
    usb_id: str
    serial: str
    formats: dict[str, list[Size]] = field(default_factory=dict)
    problem: CameraDown | None = None  # why the formats could not be read

    @property
    def serial_port(self) -> Path | None:
        return next((DEV / port.name for port in sorted(self.usb_folder.glob("*:*/tty/*"))), None)

    def mode(self, *, raw: bool, size: str | None = None) -> tuple[str, Size]:
        """The format and size to ask for: the given size, or else the largest."""
        modes = [
            (name, (width, height))
            for name in ((Y16,) if raw else PICTURE_FORMATS)
            for width, height in self.formats.get(name, ())
            if size is None or size.replace(" ", "").replace("×", "x") == f"{width}x{height}"
        ]
        if not modes:
            offers = "; ".join(
                f"{name.strip()} at {', '.join(f'{w}x{h}' for w, h in sizes)}"
                for name, sizes in self.formats.items()
            )
            raise InputError(
                f"{self.model} gives no {'Y16 counts' if raw else 'picture that can be read'}"
                f"{'' if size is None else f' at {size[:40]!r}'}. It offers {offers}."
            )

        def merit(mode: tuple[str, Size]) -> int:
            pixels = mode[1][0] * mode[1][1]
            return pixels if pixels <= LARGEST_DEFAULT_PIXELS else -pixels

        return max(modes, key=merit)


def attribute(folder: Path, name: str) -> str:
    try:
        return (folder / name).read_text(errors="replace").strip()
    except OSError:  # optional, or unplugged this moment
        return ""


def usb_id(folder: Path) -> str:
    return f"{attribute(folder, 'idVendor')}:{attribute(folder, 'idProduct')}"


def cameras() -> list[VideoNode]:
    """One node for each camera."""
    nodes = _nodes()
    return [_best_of(folder, nodes) for folder in dict.fromkeys(n.usb_folder for n in nodes)]


def lasting_source(node: VideoNode) -> str:
    """A URL that still means this camera after replugging: by serial number, else by socket."""
    twins = {other.usb_folder for other in _nodes() if other.serial == node.serial}
    if node.serial and len(twins) == 1:
        return f"usb://serial/{quote(node.serial, safe='')}"
    return f"usb://port/{node.usb_folder.name}"


def find(address: Address) -> VideoNode:
    kind, name = address.host.lower(), unquote(address.path).strip("/")
    nodes = _nodes()
    if re.fullmatch(r"[0-9]{1,4}", kind) and not name:
        named = [node for node in nodes if node.path.name == f"video{int(kind)}"]
    elif kind == "serial" and name:
        named = [node for node in nodes if node.serial.lower() == name.lower()]
    elif kind == "port" and name:
        named = [node for node in nodes if node.usb_folder.name == name]
    elif (path := f"{kind}/{name}".lstrip("/")).startswith("dev/") and "\0" not in path:
        target = (DEV / path.removeprefix("dev/")).resolve()
        named = [node for node in nodes if node.path.resolve() == target]
    else:
        raise InputError(
            "Name a USB camera as usb://0, usb://serial/NUMBER, usb://port/1-2, "
            "usb:///dev/v4l/by-id/NAME or usb://tau. `heattrail probe` lists them."
        )
    shown = f"usb://{address.host}{address.path}"
    if not named:
        raise CameraDown(f"No camera is attached at {shown}. `heattrail probe` lists the cameras.")
    if len(folders := sorted({node.usb_folder for node in named})) > 1:
        choices = " or ".join(f"usb://port/{folder.name}" for folder in folders)
        raise InputError(f"{shown} fits several cameras. Give {choices}.")
    node = _best_of(folders[0], nodes, preferred=named[0])
    if node.problem:
        raise node.problem
    return node


def _nodes() -> list[VideoNode]:
    nodes = []
    entries = (SYS / "class/video4linux").glob("video*")
    for entry in sorted(entries, key=lambda entry: (len(entry.name), entry.name)):
        folder = (entry / "device").resolve().parent
        if attribute(folder, "idVendor"):
            model = attribute(folder, "product") or attribute(entry, "name")
            serial = attribute(folder, "serial")
            nodes.append(VideoNode(DEV / entry.name, model, folder, usb_id(folder), serial))
    return nodes


def _best_of(folder: Path, nodes: list[VideoNode], preferred: VideoNode | None = None) -> VideoNode:
    """A camera has several nodes, in no fixed order, and some carry only metadata."""
    own = [_with_formats(node) for node in nodes if node.usb_folder == folder]
    path = preferred.path if preferred else None
    return max(own, key=lambda node: (Y16 in node.formats, bool(node.formats), node.path == path))


def _with_formats(node: VideoNode) -> VideoNode:
    try:
        if formats := capture_formats(node.path):
            return replace(node, formats=formats)
        problem = "captures no video. Switch the camera to USB video (UVC)."
    except PermissionError:  # also for a moment after plugging in, until udev has run
        problem = "may not be opened. Add this user to the group video, and log in again."
    except OSError as error:
        problem = f"cannot be opened: {error.strerror}. In a container, pass it with --device."
    return replace(node, problem=CameraDown(f"{node.path} {problem}"))
