"""Simulated radiometric scenes, with exact truth."""

from heattrail_drivers.sim.scene import Scene, Truth
from heattrail_drivers.sim.scenes import SCENES
from heattrail_drivers.sim.source import PanTiltHead, SimSource, open_sim

__all__ = ["SCENES", "PanTiltHead", "Scene", "SimSource", "Truth", "open_sim"]
