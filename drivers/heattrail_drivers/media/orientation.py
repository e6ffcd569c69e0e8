"""How a picture is turned or mirrored before a player shows it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from heattrail.arrays import Array

ORIENTATION_TAG = 274  # of TIFF and EXIF


@dataclass(frozen=True, slots=True)
class Orientation:
    """Three steps, in this order, make each of the eight."""

    transposes: bool = False
    reverses_columns: bool = False
    reverses_rows: bool = False

    @classmethod
    def from_tag(cls, value: object) -> Orientation:
        return cls(value in (5, 6, 7, 8), value in (2, 3, 6, 7), value in (3, 4, 7, 8))

    @classmethod
    def from_exif(cls, data: bytes) -> Orientation:
        from PIL import Image

        exif = Image.Exif()
        try:
            exif.load(data)
            return cls.from_tag(exif.get(ORIENTATION_TAG))
        except Exception:  # viewers show a picture whose EXIF is damaged as it is stored
            return cls()

    @classmethod
    def from_display_matrix(cls, data: bytes) -> Orientation:
        """A video's, to the nearest quarter turn. It shows (x, y) at (ax + cy, bx + dy)."""
        a, b, _, c, d = np.frombuffer(data, np.int32)[:5].tolist()
        return cls(False, a < 0, d < 0) if abs(a) >= abs(b) else cls(True, c < 0, b < 0)

    def apply(self, pixels: Array) -> Array:
        turned = pixels.swapaxes(0, 1) if self.transposes else pixels
        down, across = (-1 if flag else 1 for flag in (self.reverses_rows, self.reverses_columns))
        return np.ascontiguousarray(turned[::down, ::across])
