"""rtsp://: ordinary video, and the RTSP client that flir:// uses too.

FFmpeg's own client is not used. It follows a redirect to another address, which a whitelist of
protocols cannot prevent.
"""

from __future__ import annotations

import math
import re
from contextlib import closing
from functools import partial
from typing import Any

from heattrail import InputError
from heattrail_drivers.live.address import Address
from heattrail_drivers.live.camera import Camera
from heattrail_drivers.live.rtsp.payloads import CODINGS
from heattrail_drivers.live.rtsp.sdp import Format, SessionDescription
from heattrail_drivers.live.rtsp.session import TRANSPORTS, RtspSession

_TRANSPORT = "rtsp_transport="  # the rest of the query is the camera's


def open_camera(address: Address) -> Camera:
    from heattrail_drivers.live.rtsp.video import VideoCamera  # flir:// does without PyAV

    query, transport = _split_query(address)
    session = RtspSession(address, query)
    try:
        return VideoCamera(session, _choose(address, session.description), transport)
    except BaseException:
        session.close()
        raise


def check(address: Address) -> None:
    _split_query(address)


def probe(address: Address) -> dict[str, Any]:
    with closing(RtspSession(address, _split_query(address)[0])) as session:
        return session.report(partial(_choose, address))


def _split_query(address: Address) -> tuple[str, str]:
    kept, transport = [], TRANSPORTS[0]
    for item in address.query.split("&"):
        if item.lower().startswith(_TRANSPORT):
            transport = item.lower().removeprefix(_TRANSPORT)
        else:
            kept.append(item)
    if transport not in TRANSPORTS:
        raise InputError(f"{address.name} has a wrong rtsp_transport. Give tcp or udp.")
    return "&".join(kept), transport


def _choose(address: Address, description: SessionDescription) -> Format:
    """The one that a FLIR camera's path names, or else the largest."""
    usable = [form for name in CODINGS for form in description.formats if form.encoding == name]
    if not usable:
        raise InputError(
            f"{address.name} offers only: {description.offer}. Set it to H.264, H.265, MPEG-4 or "
            "JPEG, or use flir:// for a raw stream."
        )
    named = re.findall(r"/sid=([0-9]+)", address.path)
    return max(usable, key=lambda f: (str(f.payload_type) in named, math.prod(f.size or (0,))))
