import { button, h, numberInput, select } from "../dom.js";
import { iconButton } from "../icons.js";
import { state } from "../state.js";

const DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
const SUN = ["sunset", "dusk", "dawn", "sunrise"];
const TIME = `\\d\\d:\\d\\d|(?:${SUN.join("|")})(?:[+-]\\d+m)?`;
const DAY_RUN = `(?:${DAYS.join("|")})(?:-(?:${DAYS.join("|")}))?`;
const ENTRY = new RegExp(`^(${DAY_RUN}(?:,${DAY_RUN})*)? ?(?:(${TIME})-(${TIME}))?$`);
const NIGHT = "22:00-06:00";

const capital = (word) => word[0].toUpperCase() + word.slice(1);

/** The hours in which a rule sounds. `entries()` gives them as the service takes them. */
export function scheduleEditor(entries) {
  const periods = new Set();
  const [list, hint] = [h("div.stack"), h("p.quiet")];
  function explain() {
    const zone = state.session.timezone ?? "the service’s time zone";
    hint.textContent = periods.size
      ? `It sounds only in these hours, in ${zone}. A night belongs to the day on which it begins.`
      : "It sounds at all hours.";
  }
  function add(entry) {
    const period = ENTRY.test(entry) ? periodFields(entry) : writtenPeriod(entry);
    const remove = iconButton("close", "Remove these hours", () => {
      periods.delete(period);
      element.remove();
      explain();
    });
    const element = h("fieldset.period", { ariaLabel: "Hours" }, ...period.fields, remove);
    periods.add(period);
    list.append(element);
    explain();
  }
  entries.forEach(add);
  explain();
  const adder = button("Add hours", () => add(NIGHT));
  return {
    element: h("div.stack", {}, list, h("div.bar", {}, hint, adder)),
    entries: () => [...periods].map((period) => period.entry()),
  };
}

/** One from a configuration, in other words than the fields write. */
function writtenPeriod(entry) {
  const input = h("input", { value: entry, required: true, ariaLabel: "Hours, in words" });
  return { fields: [input], entry: () => input.value };
}

function periodFields(entry) {
  const [, runs = "mon-sun", from = "00:00", until = "24:00"] = entry.match(ENTRY);
  const days = DAYS.map((day) => h("input", { type: "checkbox", value: day }));
  for (const run of runs.split(",")) {
    const [first, last = first] = run.split("-").map((day) => DAYS.indexOf(day));
    for (let step = 0; step <= (last - first + 7) % 7; step++) {
      days[(first + step) % 7].checked = true;
    }
  }
  const [start, end] = [timeFields("From", from), timeFields("Until", until)];
  const dayLabels = days.map((day) => h("label", {}, day, capital(day.value)));
  function write() {
    const chosen = days.filter(({ checked }) => checked).map(({ value }) => value);
    if (!chosen.length) throw new Error("Choose at least one day for the hours, or remove them.");
    const hours = `${start.text()}-${end.text().replace("00:00", "24:00")}`;
    return chosen.length === DAYS.length ? hours : `${chosen} ${hours}`;
  }
  return { fields: [h("div.days", {}, ...dayLabels), start.element, end.element], entry: write };
}

function timeFields(caption, text) {
  const [, sun = "", offset = ""] = text.match(/^([a-z]+)\+?(-?\d*)/) ?? [];
  const choices = [["", "Time"], ...SUN.map((name) => [name, capital(name)])];
  const kind = select(choices, { value: sun, ariaLabel: caption });
  const clock = h("input", { type: "time", required: true, ariaLabel: `${caption}, time` });
  clock.value = sun ? "00:00" : text.replace("24:00", "00:00");
  const minutes = numberInput({ min: -360, max: 360, step: 1, value: offset });
  Object.assign(minutes, { placeholder: "± min", ariaLabel: `${caption}, minutes later` });
  kind.onchange = () => {
    clock.hidden = clock.disabled = Boolean(kind.value);
    minutes.hidden = minutes.disabled = !kind.value;
  };
  kind.onchange();
  function write() {
    const later = minutes.valueAsNumber;
    if (!kind.value) return clock.value;
    return later ? `${kind.value}${later > 0 ? "+" : ""}${later}m` : kind.value;
  }
  const element = h("div.time", {}, h("span.quiet", {}, caption), kind, clock, minutes);
  return { element, text: write };
}
