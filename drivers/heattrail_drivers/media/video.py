"""Video files, with the times that they state."""

from __future__ import annotations

from array import array
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from functools import partial
from itertools import chain, islice
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from heattrail import InputError
from heattrail.arrays import Array
from heattrail_drivers.files.blob import Blob
from heattrail_drivers.files.faults import decoding
from heattrail_drivers.files.reader import Entry, Picture, Reader
from heattrail_drivers.media.demuxer import Demuxer
from heattrail_drivers.media.orientation import Orientation

_MAX_REORDER = 32  # how far from its place in time a codec may store a frame
_RATE_FRAMES = 300
_MAX_CODED_FPS = 240  # a bare stream that states more states its clock, and no rate
_MAX_ASPECT = 8


@dataclass(frozen=True, slots=True)
class _KeyFrame:
    packet: int  # its place in the file
    index: int  # its place in time


class VideoReader(Reader):
    def __init__(self, blob: Blob) -> None:
        super().__init__(blob.name)
        self._blob, self._reformatter = blob, VideoReformatter()
        with closing(Demuxer(blob)) as demuxer, decoding(self.name, "the video"):
            container, stream = demuxer.container, demuxer.stream
            form, flags = container.format.name, av.format.Flags(container.format.flags)
            # FFmpeg makes up times for a bare stream. Only MPEG-4's frames carry their own.
            bare = "pipe" in form or (av.format.Flags.no_timestamps in flags and form != "m4v")
            self._tick_s = None if bare else stream.time_base
            rate = stream.average_rate or stream.guessed_rate
            if self._tick_s and rate and 0.001 <= rate <= 10_000:
                self.nominal_fps = float(rate)
            coded = stream.codec_context.framerate
            self._coded_fps = coded if bare and coded and 0.001 <= coded <= _MAX_CODED_FPS else None
            self.nominal_fps = float(self._coded_fps or self.nominal_fps)
            self._stored_aspect = float(stream.sample_aspect_ratio or 1)
            self._reorders = bool(stream.codec_context.has_b_frames)
            # AVI stores no display times, so FFmpeg's are wrong where frames are reordered.
            self._by_arrival = container.format.name == "avi" and self._reorders
            self._created_at = _creation_time(container.metadata | stream.metadata)
        self._first_s: Fraction | None = None  # known once frame 0 is decoded
        self._orientation = Orientation()

    def entries(self, start: int = 0) -> Iterator[Entry]:
        key = self._key_frame_before(start)
        if key.index:
            yield from islice(self._decode_from(_KeyFrame(0, 0)), 1)
        yield from self._decode_from(key)

    def count(self) -> int:
        with closing(Demuxer(self._blob)) as demuxer:
            count = sum(not packet.is_discard for packet in self._from_key(demuxer, 0))
            if demuxer.cut_off:
                self._warn_cut_off(count)
        return count

    def mean_fps(self) -> float:
        with suppress(InputError):
            ticks = self._display_ticks(_RATE_FRAMES + _MAX_REORDER)[0]
            ticks = np.sort(ticks)[:_RATE_FRAMES]
            if len(ticks) > 1 and self._tick_s:
                span_s = int(ticks[-1] - ticks[0]) * self._tick_s
                # Where the stated rate fits to a tick, it is the more exact of the two.
                if abs((len(ticks) - 1) / self.nominal_fps - span_s) > self._tick_s:
                    return float((len(ticks) - 1) / span_s)
        return self.nominal_fps

    def is_color(self, first: Picture) -> bool:
        """Only a grey pixel format promises that no later frame has colour."""
        return bool(first.pixels.ndim == 3)

    def close(self) -> None:
        self._blob.close()

    def _from_key(self, demuxer: Demuxer, skip: int) -> Iterator[av.Packet[Any]]:
        """Packets from a key frame on, less those next to it that need the frames before it."""
        packets = islice(demuxer.packets(), skip, None)
        if (key := next(packets, None)) is None:
            return
        yield key
        for number, packet in enumerate(packets):
            earlier = packet.pts is not None and key.pts is not None and packet.pts < key.pts
            if not (earlier and self._reorders and not self._by_arrival and number < _MAX_REORDER):
                yield packet
                break
        yield from packets

    def _display_ticks(self, limit: int) -> tuple[Array, list[tuple[int, int]]]:
        """The first frames' times in file order, and (packet, time) of each key frame among them.

        Both are empty unless the times alone put these frames in order. Nothing is decoded.
        """
        ticks, keys = array("q"), list[tuple[int, int]]()
        if self._tick_s is None or self._by_arrival:
            return np.array([]), []
        with closing(Demuxer(self._blob)) as demuxer:
            for number, packet in enumerate(islice(demuxer.packets(), limit)):
                if packet.pts is None:
                    return np.array([]), []
                # Trimmed by an edit list, or in need of frames from before the file's start.
                if packet.is_discard or (ticks and packet.pts < ticks[0] and len(keys) == 1):
                    continue
                ticks.append(packet.pts)
                if packet.is_keyframe:
                    keys.append((number, packet.pts))
        order = np.argsort(ticks)
        moved = np.abs(order - np.arange(len(order))).max(initial=0)
        if moved > _MAX_REORDER * self._reorders or len(np.unique(ticks)) < len(ticks):
            return np.array([]), []
        return np.asarray(ticks), keys

    def _key_frame_before(self, start: int) -> _KeyFrame:
        """Found by counting packets: a seek by time could not tell the frame's index."""
        if start > 0:
            ticks, keys = self._display_ticks(start + 2 * _MAX_REORDER)
            for packet, tick in reversed(keys):
                if packet <= start and (index := int((ticks < tick).sum())) <= start:
                    return _KeyFrame(packet if index else 0, index)
        return _KeyFrame(0, 0)

    def _decode_from(self, key: _KeyFrame) -> Iterator[Entry]:
        index = key.index
        with closing(Demuxer(self._blob)) as demuxer:
            # None drains the frames that the decoder still holds.
            for packet in chain(self._from_key(demuxer, key.packet), [None]):
                with decoding(self.name, f"frame {index}"):
                    frames = demuxer.stream.codec_context.decode(packet)
                for frame in frames:
                    yield self._entry(index, frame)
                    index += 1
            if demuxer.cut_off:
                self._warn_cut_off(index)

    def _entry(self, index: int, frame: av.VideoFrame) -> Entry:
        tick = frame.dts if self._by_arrival else frame.pts
        stated_s = None if tick is None or not self._tick_s else tick * self._tick_s
        if self._coded_fps:
            stated_s = index / self._coded_fps
        if index == 0:
            self._first_s = stated_s
            self._learn_display(frame)
        recorded_at = None
        if self._created_at is not None:
            after_s = index / self.nominal_fps
            if stated_s is not None and self._first_s is not None:
                after_s = float(stated_s - self._first_s)
            with suppress(OverflowError):
                recorded_at = self._created_at + timedelta(seconds=after_s)
        return Entry(index, partial(self._picture, frame), stated_s, recorded_at)

    def _learn_display(self, first: av.VideoFrame) -> None:
        with decoding(self.name, "its rotation"):
            if matrix := first.side_data.get("DISPLAYMATRIX"):
                self._orientation = Orientation.from_display_matrix(bytes(matrix))
        if 1 / _MAX_ASPECT <= (aspect := self._stored_aspect) <= _MAX_ASPECT:
            self.pixel_aspect = 1 / aspect if self._orientation.transposes else aspect

    def _picture(self, frame: av.VideoFrame) -> Picture:
        with decoding(self.name, "a frame"):
            form = frame.format.name
            if not form.startswith("gray"):
                form = "bgr24"
            elif form.startswith("grayf"):
                form = "grayf32le"
            elif form != "gray":
                form = form[:-2] + "le"  # the same depth, so that counts are not rescaled
            pixels = self._reformatter.reformat(frame, format=form, threads=1).to_ndarray()
            # The decoder predicts later frames from its own buffer.
            pixels = self._orientation.apply(pixels.copy())
            bits = frame.format.components[0].bits
            return Picture(self.name, pixels, max_count=2**bits - 1 if 8 < bits < 16 else None)


def _creation_time(metadata: dict[str, str]) -> datetime | None:
    try:
        stated = datetime.fromisoformat(metadata["creation_time"])
        stated = stated.astimezone(UTC) if stated.tzinfo else stated.replace(tzinfo=UTC)
    except (KeyError, ValueError, OverflowError):
        return None
    return stated if stated.year > 1970 else None
