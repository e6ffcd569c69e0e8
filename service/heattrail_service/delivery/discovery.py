"""Home Assistant's MQTT discovery: a device for each stream, with its rules as entities."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable

from heattrail_service.delivery.topics import Topics
from heattrail_service.formats.messages import Json, dumps


def _sensor(field: str, **options: str) -> tuple[str, Json]:
    # A null becomes "None", which Home Assistant reads as unknown.
    return "sensor", {"value_template": f"{{{{ value_json.{field} }}}}", **options}


def _flag(field: str, **options: str) -> tuple[str, Json]:
    template = f"{{{{ 'ON' if value_json.{field} else 'OFF' }}}}"
    return "binary_sensor", {"value_template": template, **options}


def _total(count: str) -> tuple[str, Json]:
    return _sensor(f"counts.{count}", state_class="total_increasing")


_STREAM_ENTITIES = {
    "state": _sensor("state", entity_category="diagnostic"),
    "tracks": _sensor("tracks", state_class="measurement"),
    "blind": _flag("blind", device_class="problem"),
    "armed": _flag("armed", icon="mdi:shield"),
    "armed changes at": _sensor("armed_until", device_class="timestamp"),
}
_ARMING_ENTITIES = {
    "armed": ("switch", _STREAM_ENTITIES["armed"][1]),
    "disarm for an hour": ("button", {"payload_press": '{"armed":false,"armed_for_s":3600}'}),
}
_RULE_ENTITIES = {
    "line": {
        "right": _total("right"),
        "left": _total("left"),
        "problem": _flag("problem", device_class="problem"),
    },
    "zone": {
        "occupied": _flag("occupancy", device_class="occupancy"),
        "occupancy": _sensor("occupancy", state_class="measurement"),
        "entered": _total("entered"),
        "problem": _flag("problem", device_class="problem"),
    },
    "temperature": {
        "alarm": _flag("alarm_on", device_class="heat"),
        "temperature": _sensor(
            "temp_c",
            device_class="temperature",
            state_class="measurement",
            unit_of_measurement="°C",
        ),
        "problem": _flag("problem", device_class="problem"),
    },
}
# Otherwise these would pass off an old reading as the present. The rest hold without a camera.
_AVAILABLE_IF = {
    "tracks": "value_json.problem is none",
    "blind": "value_json.blind or value_json.problem is none",
    "occupied": "value_json.occupancy is not none",
    "occupancy": "value_json.occupancy is not none",
    "temperature": "value_json.temp_c is not none",
    "alarm": "value_json.alarm_on or value_json.temp_c is not none",
}


def identifier(*names: str, unseen: str = "") -> str:
    """In the letters that discovery allows. The digest keeps `a b` and `a_b` apart, and
    all that differ in `unseen`."""
    readable = re.sub(r"[^A-Za-z0-9-]+", "_", "_".join(names))[:64]
    digest = hashlib.sha256((dumps(names) + unseen).encode(errors="replace")).hexdigest()
    return f"{readable}_{digest[:10]}"


class Discovery:
    def __init__(self, prefix: str, topics: Topics, *, can_arm: bool) -> None:
        self._stream_entities = _STREAM_ENTITIES | (_ARMING_ENTITIES if can_arm else {})
        self._prefix, self._topics = prefix, topics
        self._node_id = identifier("heattrail", topics.node)
        self.birth_topic = f"{prefix}/status"
        self.filter = f"{prefix}/+/{self._node_id}/+/config"

    def configs(self, stream: str, rules: Iterable[tuple[str, str]]) -> dict[str, str]:
        """Payloads by topic. `rules` are names and kinds."""
        configs = [
            self._config(stream, None, key, *entity)
            for key, entity in self._stream_entities.items()
        ]
        for rule, kind in rules:
            entities = _RULE_ENTITIES[kind].items()
            configs += [self._config(stream, rule, key, *entity) for key, entity in entities]
        return dict(configs)

    def _config(
        self, stream: str, rule: str | None, key: str, component: str, options: Json
    ) -> tuple[str, str]:
        topics = self._topics
        name = [key] if rule is None else [rule, key]
        state_topic = (
            topics.stream_state(stream) if rule is None else topics.rule_state(stream, rule)
        )
        availability = [{"topic": topics.status}]
        if condition := _AVAILABLE_IF.get(key):
            template = f"{{{{ 'online' if {condition} else 'offline' }}}}"
            availability.append({"topic": state_topic, "value_template": template})
        config = {
            "name": " ".join(name),
            "unique_id": identifier("heattrail", topics.node, stream, *name),
            **({"state_topic": state_topic} if "value_template" in options else {}),
            **(
                {"command_topic": topics.arming(stream)}
                if component in ("switch", "button")
                else {}
            ),
            **options,
            "availability": availability,
            "availability_mode": "all",
            "device": {
                "identifiers": [identifier("heattrail", topics.node, stream)],
                "name": f"{topics.node} {stream}",
                "manufacturer": "heattrail",
            },
            "origin": {"name": "heattrail"},
        }
        object_id = identifier(stream, *name)
        return f"{self._prefix}/{component}/{self._node_id}/{object_id}/config", dumps(config)
