"""Coverage-guided fuzzing of the parsers that read a camera's bytes.

    .venv/bin/pip install atheris
    .venv/bin/python fuzz/run.py rtsp|sdp|rtp|fff [-max_total_time=30] [other libFuzzer flags]

A run fails on an exception that the parser does not promise, an input that takes 5 s, or 1 GiB of
memory. It then writes the input to the current folder; give that file as a flag to repeat it.
"""

import contextlib
import logging
import resource
import struct
import sys
import tempfile
from pathlib import Path

import atheris
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

with atheris.instrument_imports(include=["heattrail_drivers"]):
    import heattrail_drivers.media.png  # noqa: F401
    from heattrail import InputError
    from heattrail_drivers.files.blob import MemoryBlob
    from heattrail_drivers.flir.container import unwrap
    from heattrail_drivers.flir.sequence import FlirReader
    from support import flir_files, rtsp, rtsp_parsers

LIMITS = ["-max_total_time=30", "-timeout=5", "-rss_limit_mb=1024", "-print_final_stats=1"]
ADDRESS_SPACE_BYTES = 3 << 30  # also stops an allocation that is never touched
COUNTS = np.arange(32, dtype=np.uint16).reshape(rtsp_parsers.HEIGHT, rtsp_parsers.WIDTH) * 999


def rtsp_seeds():
    challenge = b'WWW-Authenticate: Digest realm="a", nonce="b", qop="auth", algorithm=MD5'
    yield b"RTSP/1.0 401 No\r\nCSeq: 1\r\n%b\r\nWWW-Authenticate: Basic\r\n\r\n" % challenge
    yield b"RTSP/1.0 200 OK\r\nContent-Length: 3\r\n\r\nv=0$\0\0\2\x80bOPTIONS * RTSP/1.0\r\n\r\n"
    yield b"RTSP/1.0 302 Found\nLocation: rtsp://admin:%b@a/b?pwd=c\n\n" % rtsp.PASSWORD.encode()


def sdp_seeds():
    settings = "a=fmtp:96 config=000001B0\na=fmtp:111 sprop-parameter-sets=Z0IA,aM4x\n"
    yield (rtsp.flir_sdp("127.0.0.1", (640, 480)) + settings).encode()


def rtp_seeds():
    raw = rtsp.raw_payloads(COUNTS, packet_bytes=40)
    h264 = [b"\x18\0\2\x67a\0\2\x68b", b"\x7c\x85abc", b"\x7c\x45def"]
    h265 = [b"\x60\1\0\3\x40\1a", b"\x62\1\x93abc", b"\x62\1\x53def"]
    jpeg = [b"\0\0\0\0\1\xff\1\1\0\0\0\x40" + bytes(66), b"\0\0\0\2\1\xff\1\1ab"]
    for payloads in (raw, h264, h265, jpeg):
        packets = (
            rtsp.rtp_packet(payload, k, 0, marker=k == len(payloads))
            for k, payload in enumerate(payloads, 1)
        )
        yield b"".join(struct.pack("B", len(packet)) + packet for packet in packets)


def check_rtp(data):
    """Each packet stands behind one byte with its length."""
    packets, at = [], 0
    while at < len(data):
        packets.append(data[at + 1 : at + 1 + data[at]])
        at += 1 + data[at]
    rtsp_parsers.check_rtp(packets, patience=len(data) % 3)


def fff_seeds():
    info = (0x20, 1, flir_files.info_record()[:0x466])
    for coding in ("plain", "big-endian", "png", "jpeg-ls"):
        one = flir_files.container([flir_files.image_record(COUNTS, coding=coding), info])
        yield from (one, one + bytes(8) + one, flir_files.radiometric_jpeg(one))


def check_fff(data):
    with contextlib.suppress(InputError):
        blob = MemoryBlob("fuzzed", data)
        blob = unwrap(blob) if data.startswith(b"\xff\xd8\xff") else blob
        for entry in FlirReader(blob).entries() if blob else ():
            pixels = entry.read().pixels
            assert pixels.dtype == np.uint16 and pixels.ndim == 2 and pixels.size


TARGETS = {
    "rtsp": (rtsp_parsers.check_rtsp, rtsp_seeds),
    "sdp": (rtsp_parsers.check_sdp, sdp_seeds),
    "rtp": (check_rtp, rtp_seeds),
    "fff": (check_fff, fff_seeds),
}


def main():
    if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
        sys.exit(__doc__)
    (check, seeds), flags = TARGETS[sys.argv[1]], sys.argv[2:]
    logging.disable(logging.WARNING)
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE_BYTES, ADDRESS_SPACE_BYTES))
    corpus = Path(tempfile.gettempdir(), f"heattrail-fuzz-{sys.argv[1]}")  # later runs build on it
    corpus.mkdir(exist_ok=True)
    for number, seed in enumerate(seeds()):
        (corpus / f"seed-{number}").write_bytes(seed)
    inputs = [] if any(not flag.startswith("-") for flag in flags) else [str(corpus)]
    atheris.Setup([sys.argv[0], *LIMITS, *flags, *inputs], check)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
