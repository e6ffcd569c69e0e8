"""The comparisons that the papers behind mean-shift made."""

from __future__ import annotations

from dataclasses import dataclass, field

from heattrail import InputError
from heattrail.trackers.meanshift.kernels import KERNELS

CENTROID_KALMAN = "centroid-kalman"


@dataclass(frozen=True, slots=True)
class Preset:
    trackers: dict[str, str]  # the name in the table, and the spec
    sequences: tuple[str, ...] = ()  # used if the user names none
    note: str = ""
    with_detector: dict[str, str] = field(default_factory=dict)  # added by --detector


PRESETS = {
    "tir-ms": Preset(
        {
            "brightness": "meanshift:feature=brightness,weighting=kernel",
            "counts": "meanshift:feature=counts,bin_width=1,weighting=kernel",
            "temperature": "meanshift:feature=temperature,weighting=kernel",
        },
        tuple(
            f"sim://{scene}?seed={seed}"
            for scene in ("contrast", "clutter", "turning", "size")
            for seed in range(3)
        ),
        "The sim:// scenes are simulated. On eight real sequences, which are not public, the\n"
        "TIR-MS paper reports for brightness, counts and temperature: IoU 0.513, 0.498 and 0.656;\n"
        "centre difference 53.75, 31.75 and 14.63 px; and 29.9, 9.4 and 31.85 frames a second.",
    ),
    "kernels": Preset(
        {
            f"{kernel}{suffix}": f"meanshift{suffix}:kernel={kernel}"
            for kernel in KERNELS
            for suffix in ("", "-kalman")
        },
        with_detector={CENTROID_KALMAN: CENTROID_KALMAN},
    ),
}


def find_preset(name: str) -> Preset:
    if name not in PRESETS:
        raise InputError(f"There is no preset {name!r}. Choose from {', '.join(PRESETS)}.")
    return PRESETS[name]
