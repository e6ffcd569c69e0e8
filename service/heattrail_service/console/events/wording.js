import { celsius, trackName } from "../format.js";

const HEADLINES = {
  "line.crossed": (event, who) => `${who} crossed ${event.rule} to the ${event.direction}`,
  "zone.entered": (event, who) => `${who} entered ${event.rule}`,
  "zone.left": (event, who) => `${who} left ${event.rule}`,
  "zone.dwell": (event, who) => `${who} is staying in ${event.rule}`,
  "temperature.alarm": (event) => `${event.rule} is too hot${reading(event)}`,
  "temperature.clear": (event) => `Alarm on ${event.rule} cleared${reading(event)}`,
  "stream.state": (event) => `Stream ${event.state}`,
  "stream.blind": () => "Lens covered or fogged",
  "stream.clear": () => "Lens clear again",
  "track.started": (_, who) => `${who} started`,
  "track.lost": (_, who) => `${who} lost`,
  "track.found": (_, who) => `${who} found again`,
  "track.ended": (_, who) => `${who} ended`,
};

export const TYPES = Object.keys(HEADLINES);

const reading = ({ temp_c: tempC, saturated }) =>
  typeof tempC === "number" ? `: ${celsius(tempC, saturated)}` : "";

export const headline = (event) =>
  HEADLINES[event.type]?.(event, event.track && trackName(event.track)) ?? event.type;

export const isTrouble = (event) => Boolean(event.error) || event.type === "stream.blind";
