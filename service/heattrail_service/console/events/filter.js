import { periodQuery } from "./times.js";
import { NOTABLE, TYPE_NAMES } from "./wording.js";

const GROUPS = {
  "": ["Rules and outages", { type: NOTABLE }],
  alarms: ["Alarms", { alarm: true }],
  waiting: ["Waiting alarms", { waiting: true }],
  all: ["Everything", {}],
};

export const KINDS = [...Object.entries(GROUPS).map(([key, [name]]) => [key, name]), ...TYPE_NAMES];

/** The service's filter for the parameters of #/events. */
export function eventFilter({ stream, rule, type = "", ...period }) {
  return { stream, rule, ...(GROUPS[type]?.[1] ?? { type }), ...periodQuery(period) };
}
