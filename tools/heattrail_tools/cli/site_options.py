"""What `heattrail track` is told of the site: its rules, its ground and its place."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from heattrail import Ground, InputError, RuleEvent
from heattrail.ground.ground import check_mounting
from heattrail.schedule import Site
from heattrail_tools.cli.options import Given, option_group

if TYPE_CHECKING:
    from heattrail_service.formats.rules import RuleSpec

with_site_options = option_group(
    "site_options",
    "Site",
    ground=(Path, "A TOML file whose ground table gives tracks their metres."),
    estimate_ground=(Path, "Write such a file, from the people who walk through."),
    hfov_deg=(float, "The lens's field of view from left to right, for a better estimate."),
    timezone=(str, "For the rules' schedules, such as Europe/Oslo (this machine's)."),
    latitude=(float, "In degrees north, for sunset and sunrise."),
    longitude=(float, "In degrees east."),
)


@dataclass(frozen=True, slots=True)
class SiteSetup:
    rules: dict[str, RuleSpec]
    ground: Ground | None
    site: Site
    armed: bool = True

    def is_alarm(self, event: RuleEvent, when: datetime) -> bool:
        return self.rules[event.rule].is_alarm(event.type, when, self.site, armed=self.armed)


def read_setup(rules: Path | None, source: str | None, options: Given) -> SiteSetup:
    """The options win over what the file of rules says."""
    if "hfov_deg" in options:
        if "estimate_ground" not in options:
            raise InputError("--hfov-deg applies to --estimate-ground. Give that, or leave it out.")
        check_mounting(hfov_deg=options["hfov_deg"])
    place = {key: options[key] for key in ("timezone", "latitude", "longitude") if key in options}
    if rules is None and "ground" not in options:
        return SiteSetup({}, None, Site(**place))
    # pydantic is slow to import
    from heattrail_service.formats.site import check_schedules
    from heattrail_tools.cli.rules_file import RulesFile, read_ground, read_rules

    file = read_rules(rules, source) if rules else RulesFile()
    ground = read_ground(options["ground"], source) if "ground" in options else file.ground
    site = replace(file.site, **place)
    check_schedules(file.rules, site)
    named = {rule.name: rule for rule in file.rules}
    return SiteSetup(named, ground.to_ground() if ground else None, site, file.armed)
