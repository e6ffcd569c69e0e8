"""What must hold of each parser for any bytes. The property tests and the fuzzers share these."""

import contextlib

from heattrail import InputError
from heattrail_drivers.live.address import Address
from heattrail_drivers.live.flir import RawParameters, read_frame
from heattrail_drivers.live.rtsp.login import Login
from heattrail_drivers.live.rtsp.messages import Garbled, MessageSplitter
from heattrail_drivers.live.rtsp.payloads import CODINGS
from heattrail_drivers.live.rtsp.rtp import FrameAssembler
from heattrail_drivers.live.rtsp.sdp import parse_sdp
from support.rtsp import PASSWORD, RAW_TYPE

ADDRESS = Address.parse(f"flir://admin:{PASSWORD}@127.0.0.1")
WIDTH, HEIGHT, MAX_UNIT_BYTES = 8, 4, 2000


def split(pieces):
    splitter, replies, packets = MessageSplitter(), [], []
    for piece in pieces:
        more_replies, more_packets = splitter.feed(piece)
        replies += more_replies
        packets += more_packets
    return replies, packets


def check_rtsp(data):
    """Where the network cuts the bytes makes no difference."""
    outcomes = []
    for pieces in ([data], [data[: len(data) // 3], data[len(data) // 3 :]]):
        try:
            outcomes.append(split(pieces))
        except Garbled:
            outcomes.append(([], []))
    assert outcomes[0] == outcomes[1]
    login = Login(ADDRESS)
    for reply in outcomes[0][0]:
        if login.accept(reply.values("www-authenticate")):
            assert "Authorization" in login.headers("PLAY", "rtsp://127.0.0.1/")
        assert PASSWORD not in login.scrubbed(reply.header("location"))


def check_sdp(data):
    description = parse_sdp(data.decode(errors="replace"))
    assert len(description.formats) <= 128 and description.offer.isprintable()
    for form in description.formats:
        assert 0 <= form.payload_type < 128 and form.clock_hz > 0 and (form.fps or 1) > 0
        if form.encoding in CODINGS:
            assert len(CODINGS[form.encoding].setup(form.settings)) <= 3 * len(data)
    with contextlib.suppress(InputError):
        width, height = RawParameters.parse(ADDRESS).choose(description).size
        assert 0 < width * height <= 4096**2


def check_rtp(packets, patience=4):
    for unit in FrameAssembler(RAW_TYPE, 90_000, MAX_UNIT_BYTES, patience).feed(packets):
        assert sum(map(len, unit.payloads)) <= MAX_UNIT_BYTES
        pixels = read_frame(unit.payloads, WIDTH, HEIGHT, ">u2")
        assert pixels is None or pixels.shape == (HEIGHT, WIDTH)
        for coding in CODINGS.values():
            assert all(coding.is_later_part(payload) in (True, False) for payload in unit.payloads)
            with contextlib.suppress(Garbled):
                assert len(coding.join(unit.payloads)[0]) <= 3 * MAX_UNIT_BYTES
