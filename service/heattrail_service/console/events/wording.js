import { celsius, trackName } from "../format.js";
import { directionName } from "../rules/readings.js";
import { state } from "../state.js";
import { siteTime } from "./times.js";

/** By type: its name in the filter, and an event's headline. */
const WORDING = {
  "line.crossed": ["Line crossed", (event, who) => `${who} crossed ${event.rule}${way(event)}`],
  "zone.entered": ["Zone entered", (event, who) => `${who} entered ${event.rule}`],
  "zone.left": ["Zone left", (event, who) => `${who} left ${event.rule}`],
  "zone.dwell": ["Stay in a zone", (event, who) => `${who} is staying in ${event.rule}`],
  "temperature.alarm": ["Too hot", (event) => `${event.rule} is too hot${reading(event)}`],
  "temperature.clear": [
    "No longer too hot",
    (event) => `Alarm on ${event.rule} cleared${reading(event)}`,
  ],
  "rule.ongoing": [
    "Still there once it counts as an alarm",
    ({ rule }, who) => (who ? `${who} is still in ${rule}` : `${rule} is still too hot`),
  ],
  "stream.armed": ["Armed", (event) => `Armed${end(event)}`],
  "stream.disarmed": ["Disarmed", (event) => `Disarmed${end(event)}`],
  "stream.state": ["Stream started or stopped", (event) => `Stream ${event.state}`],
  "stream.blind": ["Lens covered", () => "Lens covered or fogged"],
  "stream.clear": ["Lens clear again", () => "Lens clear again"],
  "stream.unwatched": ["Stopped watching", ({ rules }) => `${rules.join(", ")} stopped watching`],
  "stream.watched": ["Watching again", ({ rules }) => `${rules.join(", ")} watching again`],
  "track.started": ["Track started", (_, who) => `${who} started`],
  "track.lost": ["Track lost", (_, who) => `${who} lost`],
  "track.found": ["Track found again", (_, who) => `${who} found again`],
  "track.ended": ["Track ended", (_, who) => `${who} ended`],
};

export const TYPE_NAMES = Object.entries(WORDING).map(([type, [name]]) => [type, name]);

const typesBut = (families) => Object.keys(WORDING).filter((type) => !families.test(type));
export const NOTABLE = typesBut(/^track/).join(",");
export const WITH_CLIPS = typesBut(/^(track|stream)/).join(",");

const reading = ({ temp_c: tempC, saturated }) =>
  typeof tempC === "number" ? `: ${celsius(tempC, saturated)}` : "";

const end = ({ until }) => (until ? ` until ${siteTime(until)}` : "");

/** Its `direction` is as seen along the line, which says nothing once that line is gone. */
function way({ stream, rule: name, rule_epoch: epoch = 0, direction, direction_name: named }) {
  const rule = state.rules.get(stream)?.find((one) => one.name === name && one.epoch === epoch);
  named ??= rule?.[`${direction}_name`];
  if (named) return ` (${named})`;
  return rule ? ` ${directionName(rule, direction)}` : "";
}

export const headline = (event) =>
  WORDING[event.type]?.[1](event, event.track && trackName(event.track)) ?? event.type;

export const isTrouble = ({ error, type }) =>
  Boolean(error) || type === "stream.blind" || type === "stream.disarmed";
