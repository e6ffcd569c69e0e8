"""Times that always grow, from a camera's clock that may not."""

from __future__ import annotations

from fractions import Fraction

# No camera waits a year between frames: its clock was set.
LONGEST_GAP_S = 365 * 86_400


class Timeline:
    """Follows the stated times, and bridges a missing, repeated or stepped one by one period."""

    def __init__(self, fps: float) -> None:
        self._period_s = 1 / Fraction(fps)
        self._time_s: Fraction | None = None
        self._offset_s: Fraction | None = None
        self._stated_s: Fraction | None = None

    def advance(self, stated_s: Fraction | None) -> float:
        """Seconds from the first frame to the next one, which states this time."""
        last_s = self._time_s
        time_s = Fraction(0) if last_s is None else last_s + self._period_s
        if stated_s is not None and stated_s != self._stated_s:
            # A repeated time keeps the offset, so a clock that ticks in seconds does not drift.
            own_s = None if self._offset_s is None else stated_s + self._offset_s
            gap_s = 0.0 if own_s is None or last_s is None else float(own_s) - float(last_s)
            if own_s is not None and 1e-6 < gap_s < LONGEST_GAP_S:
                time_s = own_s
            else:
                self._offset_s = time_s - stated_s
            self._stated_s = stated_s
        self._time_s = time_s
        return float(time_s)
