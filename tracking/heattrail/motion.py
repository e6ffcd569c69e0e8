"""A constant-velocity Kalman filter for a point."""

from __future__ import annotations

import math


class PointFilter:
    """State (x, y, vx, vy). Both axes have the same noise, so they share one 2×2 covariance.

    `wander` is the standard deviation by which velocity changes in a second, in px/s.
    """

    def __init__(
        self, x: float, y: float, *, sigma_px: float, speed_sigma_px_s: float, wander_px_s: float
    ) -> None:
        self.x, self.y = x, y
        self.vx = self.vy = 0.0
        self.wander_px_s = wander_px_s
        self._pp, self._pv, self._vv = sigma_px**2, 0.0, speed_sigma_px_s**2

    @property
    def position(self) -> tuple[float, float]:
        return self.x, self.y

    @property
    def velocity(self) -> tuple[float, float]:
        return self.vx, self.vy

    @property
    def sigma_px(self) -> float:
        return float(self._pp**0.5)

    def predict(self, dt_s: float) -> None:
        self.x += self.vx * dt_s
        self.y += self.vy * dt_s
        # P = F P Fᵀ + Q, with Q from white-noise acceleration, so uneven steps add up right.
        q = self.wander_px_s**2
        self._pp += dt_s * (2 * self._pv + dt_s * self._vv) + q * dt_s**3 / 3
        self._pv += dt_s * self._vv + q * dt_s**2 / 2
        self._vv += q * dt_s

    @property
    def speed_sigma_px_s(self) -> float:
        return float(self._vv**0.5)

    def unsettle(self, sigma_px: float, over_s: float = math.inf) -> None:
        """Allow for a jump of about this size, or for a new velocity that made it in `over_s`."""
        self._pp += sigma_px**2
        self._pv += sigma_px**2 / over_s
        self._vv += (sigma_px / over_s) ** 2

    def slow(self, share: float) -> None:
        self.vx *= share
        self.vy *= share

    def correct(self, x: float, y: float, sigma_px: float) -> None:
        # K = P Hᵀ / (H P Hᵀ + R), then P = (I − K H) P.
        spread = self._pp + sigma_px**2
        position_gain, velocity_gain = self._pp / spread, self._pv / spread
        dx, dy = x - self.x, y - self.y
        self.x += position_gain * dx
        self.y += position_gain * dy
        self.vx += velocity_gain * dx
        self.vy += velocity_gain * dy
        self._vv -= velocity_gain * self._pv
        self._pv *= 1 - position_gain
        self._pp *= 1 - position_gain

    def correct_velocity(self, vx: float, vy: float, sigma_px_s: float) -> None:
        # As above, with H = (0 1).
        spread = self._vv + sigma_px_s**2
        position_gain, velocity_gain = self._pv / spread, self._vv / spread
        dx, dy = vx - self.vx, vy - self.vy
        self.x += position_gain * dx
        self.y += position_gain * dy
        self.vx += velocity_gain * dx
        self.vy += velocity_gain * dy
        self._pp -= position_gain * self._pv
        self._pv *= 1 - velocity_gain
        self._vv *= 1 - velocity_gain
