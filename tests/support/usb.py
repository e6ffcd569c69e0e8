"""Stand-ins for the kernel's side of a USB camera: sysfs, two ioctls and the capture call."""

import errno
import fcntl
import os
import struct
import threading
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from heattrail_drivers.live import usb
from heattrail_drivers.live.address import Address
from heattrail_drivers.live.usb import devices

HANG = object()  # in place of a frame: the read blocks


def opened(url):
    return closing(usb.open_camera(Address.parse(url)))


class Machine:
    def __init__(self, root, monkeypatch):
        self.sys, self.dev = root / "sys", root / "dev"
        self.formats, self.frames, self.captures = {}, {}, []
        self.busy = self.stubborn = self.gives_bytes = False
        self.unhang = threading.Event()
        self.dev.mkdir()
        self._real_ioctl = fcntl.ioctl
        monkeypatch.setattr(devices, "SYS", self.sys)
        monkeypatch.setattr(devices, "DEV", self.dev)
        monkeypatch.setattr(fcntl, "ioctl", self._ioctl)
        monkeypatch.setattr(cv2, "VideoCapture", lambda *place: Capture(self, *place))

    def plug(self, usb_id, product, nodes=(), frames=(), port="1-2", serial="", tty=None):
        """`nodes` maps each video number to its formats and their sizes."""
        folder = self.sys / "bus/usb/devices" / port
        (folder / f"{port}:1.0").mkdir(parents=True)
        facts = {"idVendor": usb_id[:4], "idProduct": usb_id[5:], "product": product}
        for name, text in (facts | {"serial": serial}).items():
            (folder / name).write_text(text + "\n")
        for number in nodes:
            entry = self.sys / f"class/video4linux/video{number}"
            entry.mkdir(parents=True)
            (entry / "device").symlink_to(folder / f"{port}:1.0")
            (self.dev / entry.name).touch()
            self.formats[entry.name], self.frames[entry.name] = nodes[number], frames
        if tty:
            (folder / f"{port}:1.2/tty/ttyACM0").mkdir(parents=True)
            (self.dev / "ttyACM0").symlink_to(tty)

    def _ioctl(self, descriptor, request, *rest):
        formats = self.formats.get(Path(f"/proc/self/fd/{descriptor}").readlink().name)
        if formats is None:
            return self._real_ioctl(descriptor, request, *rest)
        record = bytearray(rest[0])
        assert len(record) == request >> 16 & 0x3FFF
        index, second = struct.unpack_from("=I4s", record)
        if request == 0xC0405602 and second == struct.pack("=I", 1) and index < len(formats):
            record[44:48] = list(formats)[index].encode()
        elif request == 0xC02C564A and index < len(formats[second.decode()]):
            struct.pack_into("=III", record, 8, 1, *formats[second.decode()][index])
        else:
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
        return bytes(record)


class Capture:
    """Plays the frames, then fails as an unplugged camera does."""

    def __init__(self, machine, path, back_end):
        assert back_end == cv2.CAP_V4L2
        self.node, self.released = Path(path).name, False
        self._machine, self._frames = machine, iter(machine.frames[self.node])
        self._settings = {cv2.CAP_PROP_CONVERT_RGB: 1, cv2.CAP_PROP_FPS: 9}
        machine.captures.append(self)

    @property
    def mode(self):
        code = int(self.get(cv2.CAP_PROP_FOURCC)).to_bytes(4, "little").decode()
        return code, (self.get(cv2.CAP_PROP_FRAME_WIDTH), self.get(cv2.CAP_PROP_FRAME_HEIGHT))

    def isOpened(self):
        return bool(self._machine.formats[self.node]) and not self._machine.busy

    def set(self, setting, value):
        if not self._machine.stubborn:
            self._settings[setting] = value
        return True

    def get(self, setting):
        return float(self._settings.get(setting, 0))

    def read(self):
        frame = next(self._frames, None)
        if frame is HANG:
            self._machine.unhang.wait(10)
        if frame is HANG or frame is None:
            return False, None
        self._settings[cv2.CAP_PROP_POS_MSEC] = self.get(cv2.CAP_PROP_POS_MSEC) + 111
        if self.mode[0] == "YUYV" and frame.dtype == np.uint16:  # two bytes a pixel, as sent
            frame = frame.astype("<u2")[..., None].view(np.uint8)
            if self.get(cv2.CAP_PROP_CONVERT_RGB):
                return True, cv2.cvtColor(frame, cv2.COLOR_YUV2BGR_YUYV)
        if frame.dtype == np.uint16 and self.get(cv2.CAP_PROP_CONVERT_RGB):
            return True, np.dstack([(frame >> 8).astype(np.uint8)] * 3)
        if self._machine.gives_bytes:
            return True, np.frombuffer(frame.tobytes(), np.uint8)[None]
        return True, frame.copy()

    def release(self):
        self.released = True
