"""The settings that say where the site is, which schedules need."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Self

from pydantic import BaseModel, model_validator

from heattrail import InputError
from heattrail.schedule import Site
from heattrail_service.formats.rules import RuleSpec
from heattrail_service.formats.validation import Text


class SiteSettings(BaseModel):
    timezone: Text | None = None
    latitude: float | None = None
    longitude: float | None = None

    @property
    def site(self) -> Site:
        return Site(self.timezone, self.latitude, self.longitude)

    @model_validator(mode="after")
    def _check_site(self) -> Self:
        self.timezone = self.site.timezone
        return self


def check_schedules(rules: Iterable[RuleSpec], site: Site) -> None:
    for rule in rules:
        if rule.lacks_place(site):
            raise InputError(
                f"Rule {rule.name!r} follows the sun, and the site's place is not known. Set "
                "latitude and longitude, or give its schedule in hours."
            )
