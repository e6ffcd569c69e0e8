"""The settings of delivery. No message here repeats a value: it may be a secret."""

from __future__ import annotations

import difflib
import re
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, Field, SecretStr, field_validator, model_validator

from heattrail_drivers.live.address import Address
from heattrail_service.formats.rules import OneOrMore

EVENT_TYPES = (
    *("line.crossed", "zone.entered", "zone.left", "zone.dwell"),
    *("temperature.alarm", "temperature.clear", "rule.ongoing"),
    *("stream.state", "stream.blind", "stream.clear"),
    *("stream.armed", "stream.disarmed", "stream.unwatched", "stream.watched"),
    *("track.started", "track.lost", "track.found", "track.ended"),
)

Secret = Annotated[SecretStr, Field(min_length=1, max_length=4096)]


def _check_apprise_url(given: SecretStr) -> SecretStr:
    from heattrail_service.delivery.apprise_url import AppriseUrl

    url = given.get_secret_value().strip()
    if re.search(r"[\s,;]\w+://", url):
        raise ValueError('give each URL on its own, as in ["ntfy://…", "mailto://…"]')
    AppriseUrl(url)
    return SecretStr(url)


class DeliverySettings(BaseModel):
    mqtt: Secret | None = None
    mqtt_username: Annotated[str, Field(min_length=1, max_length=4096)] | None = None
    mqtt_password: Secret | None = None
    mqtt_ca_file: Path | None = None
    mqtt_cert_file: Path | None = None
    mqtt_key_file: Path | None = None
    # For each stream. Without it, every frame's; 0 sends none.
    mqtt_tracks_per_s: Annotated[float, Field(ge=0)] | None = None
    mqtt_discovery: bool = True
    mqtt_discovery_prefix: Annotated[str, Field(pattern=r"^[\w-]+(/[\w-]+)*$", max_length=200)] = (
        "homeassistant"
    )
    mqtt_arming: bool = False  # whoever can publish to the broker could then disarm the site
    webhook: Secret | None = None
    webhook_types: Annotated[list[str], Field(min_length=1, max_length=100)] = list(EVENT_TYPES)
    webhook_alarms_only: bool = False
    webhook_secret: Secret | None = None
    webhook_token: Secret | None = None
    webhook_ca_file: Path | None = None
    webhook_timeout_s: Annotated[float, Field(gt=0, le=300)] = 10.0
    notify: Annotated[
        list[Annotated[Secret, AfterValidator(_check_apprise_url)]], Field(max_length=16), OneOrMore
    ] = []
    public_url: Annotated[str, Field(max_length=400)] | None = None  # of the console, for links

    @field_validator("mqtt")
    @classmethod
    def _check_broker(cls, url: SecretStr | None) -> SecretStr | None:
        if url is not None:
            address = Address.parse(url.get_secret_value())
            is_plain = address.path in ("", "/") and not address.query and address.port != 0
            if address.scheme not in ("mqtt", "mqtts") or not address.host or not is_plain:
                raise ValueError("give mqtt://[USER:PASSWORD@]HOST[:PORT], or mqtts:// for TLS")
        return url

    @field_validator("webhook")
    @classmethod
    def _check_receiver(cls, url: SecretStr | None) -> SecretStr | None:
        if url is not None and not _is_web_address(url.get_secret_value().strip()):
            raise ValueError(
                "give http://HOST[:PORT]/PATH or https://…, with any / ? or # in a login as %XX"
            )
        return url

    @field_validator("public_url")
    @classmethod
    def _check_public_url(cls, url: str | None) -> str | None:
        if url is not None and (not _is_web_address(url) or re.search(r"[@?#\s]", url)):
            raise ValueError("give the console's address alone, as in https://HOST[:PORT][/PATH]")
        return url and f"{url.rstrip('/')}/"

    @field_validator("webhook_types")
    @classmethod
    def _check_types(cls, given: list[str]) -> list[str]:
        types = [name.strip().lower() for name in given]
        for name in set(types) - set(EVENT_TYPES):
            near = difflib.get_close_matches(name, EVENT_TYPES, 1) or EVENT_TYPES
            raise ValueError(f"{name[:40]!r} is no type of event. Try {', '.join(near)}")
        return types

    @field_validator("webhook_token")
    @classmethod
    def _check_webhook_token(cls, token: SecretStr | None) -> SecretStr | None:
        if token is not None and not all("!" <= c <= "~" for c in token.get_secret_value()):
            raise ValueError("give the token alone, in ASCII and without spaces")
        return token

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        if self.mqtt is not None:
            address = Address.parse(self.mqtt.get_secret_value())
            has_files = self.mqtt_ca_file or self.mqtt_cert_file or self.mqtt_key_file
            if has_files and address.scheme != "mqtts":
                raise ValueError("A certificate is set, but mqtt:// has no TLS. Use mqtts://")
            if self.mqtt_key_file and not self.mqtt_cert_file:
                raise ValueError("mqtt_key_file needs mqtt_cert_file. Set both")
            if self.mqtt_password and not (self.mqtt_username or address.user):
                raise ValueError("mqtt_password needs mqtt_username. Set both")
        if self.webhook is not None:
            url = urlsplit(self.webhook.get_secret_value().strip())
            if self.webhook_token and url.username:
                raise ValueError("webhook has a login and webhook_token is set. Keep one of them")
            if self.webhook_ca_file and url.scheme != "https":
                raise ValueError("webhook_ca_file is set, but http:// has no TLS. Use https://")
        return self


def _is_web_address(text: str) -> bool:
    try:
        url = urlsplit(text)
        has_place = bool(url.hostname) and url.port != 0
    except ValueError:
        return False
    return url.scheme in ("http", "https") and has_place and text.isprintable()
