"""The recent frames, on which a box that was drawn a moment ago can still be seeded."""

from __future__ import annotations

from collections import deque

from heattrail import Frame
from heattrail_service.protocol import Conflict

HELD_S = 5.0
HELD_BYTES = 48 * 2**20  # 5 s of 640×480 counts at 30 fps would take 88 MiB
WIDEST_GAP_S = 0.11  # a tracker catches up well enough at 10 frames a second


class FrameHistory:
    def __init__(self) -> None:
        self._frames: deque[Frame] = deque()

    def __len__(self) -> int:
        return len(self._frames)

    def add(self, frame: Frame) -> None:
        frames = self._frames
        frames.append(frame)
        # The frame that was on screen HELD_S ago stays too, however slow the source.
        while len(frames) > 1 and frame.time_s - frames[1].time_s >= HELD_S:
            frames.popleft()
        while len(frames) > max(HELD_BYTES // frame.pixels.nbytes, 3):
            # The newest stay whole, for a network that is looking at one of them.
            times = [held.time_s for held in frames][: len(frames) * 3 // 4 + 1]
            gap_s, place = min((times[n + 1] - times[n - 1], n) for n in range(1, len(times) - 1))
            del frames[place if gap_s <= WIDEST_GAP_S else 0]

    def clear(self) -> None:
        self._frames.clear()

    def after(self, index: int) -> list[Frame]:
        return [frame for frame in self._frames if frame.index > index]

    def since(self, index: int | None) -> list[Frame]:
        """From that frame to the newest. For a dropped frame, the one before stands in."""
        if index is None:
            return [self._frames[-1]]
        oldest, newest = self._frames[0].index, self._frames[-1].index
        if index > newest:
            raise Conflict(f"Frame {index} has not been captured yet. The newest is {newest}.")
        if index < oldest:
            raise Conflict("That picture is too old by now. Draw the box again, more quickly.")
        start = sum(frame.index <= index for frame in self._frames) - 1
        return list(self._frames)[start:]
