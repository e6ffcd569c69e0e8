import struct

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from heattrail_drivers.live.address import Address
from heattrail_drivers.live.flir import read_frame
from heattrail_drivers.live.rtsp.login import Login
from heattrail_drivers.live.rtsp.rtp import FrameAssembler
from heattrail_drivers.live.rtsp.sdp import parse_sdp
from support.rtsp import RAW_TYPE, flir_sdp, raw_payloads, rtp_packet
from support.rtsp_parsers import check_rtp, check_rtsp, check_sdp, split

SDP = flir_sdp("127.0.0.1", (320, 240), 7.5)
REPLY = b'RTSP/1.0 401 No\r\nWWW-Authenticate: Digest nonce="1"\r\nContent-Length: 2\r\n\r\nab'
pictures = arrays(np.uint16, array_shapes(min_dims=2, max_dims=2, max_side=12))


@st.composite
def damaged(draw, data):
    data = bytearray(data)
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, len(data)))
        data[at : at + draw(st.integers(0, 4))] = draw(st.binary(max_size=4))
    return bytes(data)


def stream(frames, packet_bytes=30, number=0, stamp=0, **layout):
    packets = []
    for index, frame in enumerate(frames):
        payloads = raw_payloads(frame, packet_bytes=packet_bytes, **layout)
        for k, payload in enumerate(payloads, 1):
            at = number + len(packets), stamp + 3000 * index
            packets.append(rtp_packet(payload, *at, marker=k == len(payloads)))
    return packets


def received(packets, shape, patience=0):
    """Each whole frame by its time in frames."""
    units = FrameAssembler(RAW_TYPE, 90_000, 1 << 20, patience).feed(packets)
    frames = {
        round(unit.clock_s * 30): read_frame(unit.payloads, *shape[::-1], ">u2")
        for unit in units
        if not unit.broken
    }
    return {index: frame for index, frame in frames.items() if frame is not None}


@given(st.lists(st.tuples(st.binary(max_size=40), st.binary(max_size=40))), st.integers(1, 50))
def test_replies_and_packets_come_apart_however_the_bytes_are_cut(pairs, step):
    pairs = [(body, b"\x80" + packet) for body, packet in pairs]
    data = b"".join(
        b"RTSP/1.0 200 OK\r\nX: a\r\n b\r\ncontent-LENGTH: %d\r\n\r\n%b" % (len(body), body)
        + b"OPTIONS * RTSP/1.0\n\n"
        + struct.pack(">cBH", b"$", 2, len(packet))
        + packet
        for body, packet in pairs
    )
    replies, packets = split(data[at : at + step] for at in range(0, len(data), step))
    assert [(r.header("x"), r.body) for r in replies] == [("a b", body) for body, _ in pairs]
    assert packets == [(2, packet) for _, packet in pairs]


@given(damaged(REPLY + b"$\0\0\1\x80" + REPLY) | st.binary())
def test_any_reply_is_read_or_refused(data):
    check_rtsp(data)


def test_digest_gives_the_worked_example_of_rfc_2617(monkeypatch):
    monkeypatch.setattr("secrets.token_hex", lambda _: "0a4f113b")
    login = Login(Address.parse("rtsp://Mufasa:Circle Of Life@127.0.0.1"))
    nonce = "dcd98b7102dd2f0e8b11d0f600bfb0c093"
    digest = f'Digest realm="testrealm@host.com", qop="auth,auth-int", nonce="{nonce}"'
    assert login.accept(['Basic realm="a"', digest])
    answer = login.headers("GET", "/dir/index.html")["Authorization"]
    assert 'response="6629fae49393a05397450978507c4ef1"' in answer


@given(st.data(), st.sampled_from(["\n", "\r\n", " \r\n\r\n"]), st.sampled_from([str, str.upper]))
def test_a_description_reads_the_same_in_any_order_case_and_line_ending(data, ending, case):
    lines = SDP.splitlines()
    lines[6:] = data.draw(st.permutations([*lines[6:], "a=x-unknown", "nonsense"]))
    lines += ["m=audio 0 RTP/AVP 103", "a=rtpmap:103 L16/8000"]
    formats = parse_sdp(case(ending.join(lines))).formats
    assert [(f.payload_type, f.encoding, f.size, f.fps) for f in formats] == [
        (96, "MP4V-ES", (640, 480), 7.5),
        (111, "H264", (640, 480), 7.5),
        (99, "FCAM", (320, 240), 7.5),
        (104, "RAW", (2, 1), 7.5),
        (103, "RAW", (320, 240), 7.5),
    ]


@given(damaged(SDP.encode()) | st.binary())
def test_any_description_is_read(data):
    check_sdp(data)


@given(
    pictures, st.integers(10, 200), st.integers(-20, 0), st.integers(-9000, 0), st.integers(0, 42)
)
def test_frames_survive_any_packet_size_and_wrap_around(frame, size, number, stamp, first_line):
    frames = [frame, ~frame, frame]
    got = received(stream(frames, size, number, stamp, first_line=first_line), frame.shape)
    assert list(got) == [0, 1, 2] and np.array_equal(list(got.values()), frames)


@given(st.sets(st.integers(1, 59)), st.sets(st.integers(1, 58)), st.sets(st.integers(0, 59)))
def test_exactly_the_frames_that_lost_nothing_come_through_swaps_and_repeats(lost, swaps, twice):
    frames = np.arange(40 * 3 * 11, dtype=np.uint16).reshape(40, 3, 11)  # a packet for each line
    packets, order = stream(frames, number=-30), list(range(120))
    for at in swaps - {at + 1 for at in swaps}:
        order[at : at + 2] = at + 1, at
    sent = [packets[k] for k in order if k not in lost for _ in range(1 + (k in twice))]
    got = received(sent, (3, 11), patience=8)
    assert set(got) == set(range(40)) - {k // 3 for k in lost}
    assert all(np.array_equal(frame, frames[index]) for index, frame in got.items())


@given(pictures, st.integers(0, 15), st.integers(0, 3), st.integers(1, 255))
def test_contributors_extensions_and_padding_are_passed_over(frame, sources, words, padding):
    extras = bytes(4 * sources) + struct.pack(">HH", 1, words) + bytes(4 * words)
    tail = bytes(padding - 1) + bytes([padding])
    packets = [bytes([0xB0 | sources]) + p[1:12] + extras + p[12:] + tail for p in stream([frame])]
    assert np.array_equal(received(packets, frame.shape)[0], frame)


@given(st.tuples(*(st.just(p) | damaged(p) for p in stream(np.ones((2, 4, 8), np.uint16)))))
def test_any_packets_give_a_whole_frame_or_none(packets):
    check_rtp(list(packets))


def test_a_frame_that_never_ends_stops_growing():
    endless = [rtp_packet(bytes(100), k, 0, marker=k == 999) for k in range(1000)]
    (unit,) = FrameAssembler(RAW_TYPE, 90_000, 2000, 0).feed(endless)
    assert unit.broken and sum(map(len, unit.payloads)) <= 2000
