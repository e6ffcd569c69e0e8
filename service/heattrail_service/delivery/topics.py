"""The MQTT topics of one node."""

from __future__ import annotations

from urllib.parse import quote


def level(name: str) -> str:
    """Any name as one level of a topic. Different names stay different."""
    return "".join(
        quote(c, safe="", errors="replace") if c in "/+#% " or not c.isprintable() else c
        for c in name
    )


class Topics:
    def __init__(self, node: str) -> None:
        self.node = node
        self._root = f"heattrail/{level(node)}"
        self.status = f"{self._root}/status"
        self.state_filters = [f"{self._root}/+/state", f"{self._root}/+/rules/+"]

    def stream_of(self, topic: str) -> str:
        return topic.removeprefix(f"{self._root}/").partition("/")[0]

    def message(self, stream: str, kind: str) -> str:
        return f"{self._root}/{stream}/{kind}"

    def stream_state(self, stream: str) -> str:
        return f"{self._root}/{stream}/state"

    def arming(self, stream: str) -> str:
        return f"{self._root}/{stream}/armed/set"

    def rule_state(self, stream: str, rule: str) -> str:
        return f"{self._root}/{stream}/rules/{level(rule)}"
