"""What a stream's workers are told to do."""

from __future__ import annotations

from heattrail_drivers.live.drivers import is_camera
from heattrail_service.messages import Json
from heattrail_service.streams.outlet import Outlet
from heattrail_service.streams.settings import Settings, StreamSpec

KEPT_CONTROLS = ("paused", "loop", "speed")


class Orders:
    """Only a `trusted` spec, from whoever started the service, may name any file or model."""

    def __init__(
        self, spec: StreamSpec, outlet: Outlet, settings: Settings, *, trusted: bool
    ) -> None:
        self._outlet, self._settings, self._is_live = outlet, settings, is_camera(spec.source)
        self._confine_to = None if trusted else str(settings.media_folder.absolute())
        self._trusted_model = spec.model if trusted else None

    def first(self, spec: StreamSpec, end: Json | None) -> Json:
        """For a new worker. `end` is where the recording ended in an earlier run."""
        start = self._start(spec, end)
        return {
            **spec.model_dump(include={"id", "source", *KEPT_CONTROLS}),
            "options": spec.source_options(),
            "confine_to": self._confine_to,
            "detection": self.detection(spec),
            "start": start,
            "last_frame_s": self._outlet.stamped_s,
            "blind": self._outlet.is_blind and (self._is_live or bool(start)),
            "json_logs": self._settings.log_format == "json",
            "rules": self.rules(spec),
            "lost_timeout_s": self._settings.lost_timeout_s,
        }

    def rules(self, spec: StreamSpec) -> Json:
        fields = [rule.model_dump() for rule in spec.rules]
        return {"rules": fields, "alarms_on": self._outlet.rulebook.alarms_on}

    def detection(self, spec: StreamSpec) -> Json:
        return {
            **spec.detection(),
            "models_folder": str(self._settings.models_folder.absolute()),
            "any_model": spec.model == self._trusted_model,
        }

    def _start(self, spec: StreamSpec, end: Json | None) -> Json:
        outlet = self._outlet
        if outlet.stamp is None:
            return {} if end is None or spec.loop or spec.paused else end
        return {
            "position": outlet.position,  # a recording shows the same picture again
            "frame": outlet.stamp["frame"] + 1,
            "time_s": outlet.stamp["time_s"] + 1 / outlet.info["fps"],
            "is_last": outlet.state == "ended",
        }
