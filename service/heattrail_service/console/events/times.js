// Events and counts go by the site's clock, so that all operators mean the same day.
import { field, h, select } from "../dom.js";
import { state } from "../state.js";

const PERIODS = [
  ["last_hour", "Last hour"],
  ["last_24_hours", "Last 24 hours"],
  ["today", "Today"],
  ["yesterday", "Yesterday"],
  ["last_7_days", "Last 7 days"],
  ["last_30_days", "Last 30 days"],
  ["range", "A range"],
];

const formats = new Map(); // making one takes far longer than using it

function format(moment, locale, options) {
  const all = { ...options, timeZone: state.session.timezone ?? undefined };
  const key = JSON.stringify([locale, all]);
  if (!formats.has(key)) formats.set(key, new Intl.DateTimeFormat(locale, all));
  return formats.get(key).format(moment);
}

/** `[date, time]` at the site, as inputs hold them. Swedish writes both in the ISO form. */
const atSite = (moment) =>
  format(moment, "sv", { dateStyle: "short", timeStyle: "short" }).split(" ");

/** With the date unless it is today's, and with the zone unless it is the browser's. */
export function siteTime(text) {
  const moment = new Date(text);
  const [date, time] = atSite(moment);
  const isHere = Math.abs(new Date(`${date}T${time}`) - moment) < 60_000;
  const dateStyle = date === atSite(new Date())[0] ? undefined : "short";
  return format(moment, undefined, { dateStyle, timeStyle: isHere ? "medium" : "long" });
}

/** The route's period, as the service is asked for it. */
export const periodQuery = ({ period, since, until }) =>
  since || until ? { since, until, local: true } : { period: period === "range" ? "" : period };

/** `anyLabel` offers no period at all. */
export function periodFields(anyLabel) {
  const choice = select(anyLabel ? [["", anyLabel], ...PERIODS] : PERIODS);
  const [since, until] = [moment("From"), moment("Until")];
  // Two times alone, such as 22:00 and 06:00, are both today's, and would show a quiet night.
  const problem = h("p.problem", { role: "alert" }, "This period ends before it begins.");
  function showEnds() {
    since.element.hidden = until.element.hidden = choice.value !== "range";
    const [first, last] = [since.read(), until.read()];
    problem.hidden = since.element.hidden || !last || first.slice(0, last.length) <= last;
  }
  return {
    elements: [field("Period", choice), since.element, until.element, problem],
    read: () =>
      choice.value === "range"
        ? { period: "range", since: since.read(), until: until.read() }
        : { period: choice.value },
    show(parameters) {
      choice.value = parameters.since || parameters.until ? "range" : (parameters.period ?? "");
      since.show(parameters.since);
      until.show(parameters.until);
      showEnds();
    },
  };
}

/** A date alone means that whole day, and a time alone is today's. */
function moment(label) {
  const limits = { min: "2000-01-01", max: "2999-12-31" }; // a year that is being typed is none
  const date = h("input", { type: "date", ariaLabel: `${label} date`, ...limits });
  const time = h("input", { type: "time", ariaLabel: `${label} time` });
  function read() {
    if (time.value && !date.value && !date.validity.badInput) date.value = atSite(new Date())[0];
    if (!date.value || !date.validity.valid) return "";
    return time.value ? `${date.value}T${time.value}` : date.value;
  }
  function show(text = "") {
    if (text === read()) return;
    const hasZone = /:.*[Z+-]/.test(text) && !isNaN(new Date(text));
    [date.value, time.value = ""] = hasZone ? atSite(new Date(text)) : text.split("T");
  }
  const element = h("div.field.moment", {}, h("span", {}, label), h("div", {}, date, time));
  return { element, read, show };
}
