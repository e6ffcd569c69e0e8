"""usb://: video devices on Linux, and Tau grabbers."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from heattrail import InputError
from heattrail_drivers.live.address import Address
from heattrail_drivers.live.camera import Camera
from heattrail_drivers.live.usb import boson, devices, infiray, lepton, tau
from heattrail_drivers.live.usb.devices import Y16
from heattrail_drivers.live.usb.video import PlainCamera, VideoLink

PARAMETERS = {"size": "WIDTHxHEIGHT", "format": "y16|color"}


def open_camera(address: Address) -> Camera:
    if address.host.lower() == tau.HOST:
        return tau.TauCamera(address)
    given = {name: value.lower() for name, value in address.parameters(PARAMETERS).items()}
    node = devices.find(address)
    size = given.get("size")
    is_stacked = infiray.is_infiray(node) and Y16 not in node.formats
    if is_stacked and size is not None:
        is_stacked = node.mode(raw=False, size=size)[1] in infiray.SIZES
    wanted = given.get("format", "y16" if is_stacked or Y16 in node.formats else "color")
    if wanted not in ("y16", "color", "colour"):
        raise InputError(f"format is y16 or color, not {wanted[:40]!r}.")
    if is_stacked:
        return infiray.InfiRayCamera(node, raw=wanted == "y16")
    if wanted != "y16":
        return PlainCamera(node, VideoLink(node, *node.mode(raw=False, size=size)))
    if node.usb_id == lepton.USB_ID:
        return lepton.LeptonCamera(node, size)
    if node.usb_id == boson.USB_ID:
        return boson.BosonCamera(node, size)
    return PlainCamera(node, VideoLink(node, *node.mode(raw=True, size=size)))


def check(address: Address) -> None:
    address.parameters(PARAMETERS)


def probe(address: Address) -> dict[str, Any]:
    if address.host.lower() == tau.HOST:
        return tau.probe(address)
    node = devices.find(address)
    report = _described(node)
    if node.usb_id == boson.USB_ID:
        with boson.SerialControl(node) as control:
            report["settings"] = asdict(control.settings())
    return report


def discover() -> list[dict[str, Any]]:
    """Opens no stream and no serial port."""
    return [_described(node) for node in devices.cameras()] + tau.discover()


def _described(node: devices.VideoNode) -> dict[str, Any]:
    return {
        "source": devices.lasting_source(node),
        "model": node.model,
        "device": str(node.path),
        "usb_id": node.usb_id,
        "serial": node.serial,
        "formats": {
            name.strip(): [f"{width}x{height}" for width, height in sizes]
            for name, sizes in node.formats.items()
        },
        "problem": str(node.problem) if node.problem else None,
    }
