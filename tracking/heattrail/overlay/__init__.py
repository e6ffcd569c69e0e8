"""The picture that people look at: a palette, a temperature scale, boxes and trails."""

from heattrail.overlay.overlay import Overlay
from heattrail.overlay.palette import DEFAULT_PALETTE, PALETTES

__all__ = ["DEFAULT_PALETTE", "PALETTES", "Overlay"]
