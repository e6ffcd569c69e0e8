"""Whether a rule can ever fire on what its source and its detector give."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from heattrail.detection.warm.limits import DetectorLimits
from heattrail.errors import InputError
from heattrail.geometry import Size
from heattrail.rules.kinds import Rule, TemperatureAlarm, TrackRule
from heattrail.rules.reach import beyond_detector, is_in_picture


@dataclass(frozen=True, slots=True)
class RuleInputs:
    """None stands for what is not known, and is given the benefit of the doubt."""

    size: Size | None = None
    radiometric: bool | None = None
    highest_c: float | None = None  # where the source saturates
    fps_is_assumed: bool = False
    labels: tuple[str, ...] | None = None  # all that a track can have
    has_tracks: bool = True  # there is a detector or a seeded track
    has_ground: bool | None = None
    detector_limits: DetectorLimits | None = None  # if all tracks are a detector's that has any

    def check(self, rules: Iterable[Rule]) -> None:
        """Refuses rules that could never fire."""
        for rule in rules:
            if misfit := self.misfit(rule):
                raise InputError(misfit)

    def problem(self, rule: Rule) -> str | None:
        """Why the rule cannot fire as things stand, or not for all that it names."""
        is_idle = isinstance(rule, TrackRule) and not self.has_tracks
        idle = f"Rule {rule.name!r} has no tracks to watch. Switch a detector on, or seed a track."
        unmet = idle if is_idle else self._unmet_labels(rule) or self._undetectable(rule)
        return self.misfit(rule) or unmet

    def misfit(self, rule: Rule) -> str | None:
        cause = (
            self._outside(rule)
            or self._shut_by_zero(rule)
            or self._beyond_temperatures(rule)
            or self._unknown_labels(rule)
            or self._ungrounded(rule)
            or self._untimed(rule)
        )
        return cause and f"Rule {rule.name!r} {cause}."

    def _outside(self, rule: Rule) -> str | None:
        if (size := rule.size or self.size) is None:
            return None
        least_px = rule.limits.min_size_px if isinstance(rule, TrackRule) else None
        if least_px is not None and least_px > max(size):
            return (
                f"has a min_size_px of {least_px:g}, and the picture is {size[0]}x{size[1]} px. "
                "Lower it"
            )
        outside = f"lies outside the picture of {size[0]}x{size[1]} px. Move its points"
        return rule.overhang(size) or (None if is_in_picture(rule, size) else outside)

    def _shut_by_zero(self, rule: Rule) -> str | None:
        for name in ("max_size_px", "max_height_m"):
            if isinstance(rule, TrackRule) and getattr(rule.limits, name) == 0:
                return f"has a {name} of 0, which nothing stays under. For no limit, leave it out"
        return None

    def _undetectable(self, rule: Rule) -> str | None:
        """No misfit, since a seeded track may still come."""
        if (limits := self.detector_limits) is None or not isinstance(rule, TrackRule):
            return None
        cause = beyond_detector(rule, limits, self.size)
        if self.highest_c is not None and limits.temps_c[0] > self.highest_c:
            cause = f"the detector's min_temp_c is above the {self.highest_c:.1f} °C that is read"
        return cause and f"Rule {rule.name!r} can see nothing: {cause}. Change one of the two."

    def _beyond_temperatures(self, rule: Rule) -> str | None:
        if rule.needs_temperatures and self.radiometric is False:
            return (
                "needs temperatures, and this source has none. Use a radiometric source or give "
                "its calibration, or leave the temperature out"
            )
        if isinstance(rule, TemperatureAlarm):
            field, least_c = "an above_c", rule.above_c
        elif isinstance(rule, TrackRule) and rule.limits.min_temp_c is not None:
            field, least_c = "a min_temp_c", rule.limits.min_temp_c
        else:
            return None
        if self.highest_c is None or least_c < self.highest_c:
            return None
        return (
            f"has {field} of {least_c:g}, and this source reads no more than "
            f"{self.highest_c:.1f} °C. Lower it, or set the camera to a higher range"
        )

    def _unknown_labels(self, rule: Rule) -> str | None:
        wanted = rule.limits.labels if isinstance(rule, TrackRule) else ()
        if not wanted or self.labels is None:
            return None
        if any(label.casefold() in wanted for label in self.labels):
            return None
        counts = f"counts only the labels {', '.join(wanted)}"
        if self.labels:
            return f"{counts}, and the detections have {', '.join(self.labels)}. Choose from those"
        return (
            f"{counts}, and these detections have none. Use a detector that names what it finds, "
            "such as thermal, or leave labels out"
        )

    def _unmet_labels(self, rule: Rule) -> str | None:
        """No misfit, since the rule must go on for its other labels."""
        if not (self.labels and isinstance(rule, TrackRule)):
            return None
        if unmet := set(rule.limits.labels) - {label.casefold() for label in self.labels}:
            return (
                f"Rule {rule.name!r} can see no {' or '.join(sorted(unmet))}: the detections have "
                f"{', '.join(self.labels)}. Choose its labels from those."
            )
        return None

    def _ungrounded(self, rule: Rule) -> str | None:
        if self.has_ground is False and isinstance(rule, TrackRule) and rule.limits.need_ground:
            return (
                "limits height or speed, and the ground is not calibrated. Calibrate it, or leave "
                "those limits out"
            )
        return None

    def _untimed(self, rule: Rule) -> str | None:
        if not (self.fps_is_assumed and rule.timed_field):
            return None
        return (
            f"has a {rule.timed_field}, and the source states no frame rate. Give the true one as "
            "fps (--fps)"
        )
