import { act, form } from "../actions.js";
import { request, unlessChanged } from "../api.js";
import { button, checkbox, field, h, numberIn, numberInput, select, setText, svg } from "../dom.js";
import { freeName, nameInput } from "../names.js";
import { state } from "../state.js";
import { directionArrow, directionName } from "./readings.js";
import { scheduleEditor } from "./schedule.js";

const AREA_HINT = "Drag a rectangle on the picture, or click each corner.";
const HINTS = {
  line: "Drag across the picture, or click both ends.",
  zone: AREA_HINT,
  temperature: AREA_HINT,
};
const WAYS = ["right", "left"];
const FROM_ZERO = { min: 0 };
const CELSIUS = { min: -273 };
// Each number's caption, and the properties of its input.
const NUMBERS = {
  dwell_s: ["Report a stay after (s)", FROM_ZERO],
  above_c: ["Above (°C)", { ...CELSIUS, required: true }],
  for_s: ["For at least (s)", FROM_ZERO],
  quiet_s: ["Quiet time between notifications (s)", { min: 0, max: 86_400, placeholder: 60 }],
  min_height_m: ["Shortest (m)", FROM_ZERO],
  max_height_m: ["Tallest (m)", FROM_ZERO],
  min_speed_m_s: ["Slowest (m/s)", FROM_ZERO],
  max_speed_m_s: ["Fastest (m/s)", FROM_ZERO],
  min_size_px: ["Smallest (px)", FROM_ZERO],
  max_size_px: ["Largest (px)", FROM_ZERO],
  min_temp_c: ["Coolest (°C)", CELSIUS],
  max_temp_c: ["Warmest (°C)", CELSIUS],
};

/** The fields of `rule`, which has only a `kind` if it is new. Its points come from `shape`. */
export function ruleForm(id, rule, shape, close) {
  const { kind } = rule;
  const stream = state.streams.get(id);
  const takenNames = stream.rules.map(({ name }) => name);
  const name = nameInput({ required: true, value: rule.name ?? freeName(kind, takenNames) });
  const numbers = {};
  function numberRow(...keys) {
    const fields = keys.map((key) => {
      const [caption, properties] = NUMBERS[key];
      return field(
        caption,
        (numbers[key] = numberInput({ ...properties, value: rule[key] ?? "" })),
      );
    });
    return h("div.row", {}, ...fields);
  }
  const ways = kind === "line" ? wayFields(rule, shape) : null;
  const own = kind === "zone" ? ["dwell_s"] : ["above_c", "for_s"];
  const ownFields = ways?.element ?? numberRow(...own);
  const alarm = alarmFields(rule, numberRow("quiet_s"));
  const limits = kind === "temperature" ? null : limitFields(rule, stream, numberRow);

  const hint = h("p.quiet");
  const remover = button("Remove point", () => shape.removePoint());
  // A camera that is away has no picture to draw on, and its rules keep their outlines.
  const keepsOutline = Boolean(rule.points) && !shape.isComplete;
  shape.onChange = () => {
    const advice = keepsOutline ? "Without a picture, it stays where it is." : HINTS[kind];
    setText(hint, shape.isComplete ? "Drag it, or one of its points, to move it." : advice);
    remover.hidden = shape.points.length === 0;
    ways?.update();
  };
  shape.draw();

  async function save() {
    if (!shape.isComplete && !keepsOutline) throw new Error(`Draw it first. ${HINTS[kind]}`);
    const { points, size } = shape.isComplete ? shape : rule;
    const body = { kind, points, size, ...shape.ways, ...alarm.values(), ...limits?.values() };
    for (const [key, input] of Object.entries(numbers)) body[key] = numberIn(input) ?? undefined;
    if (body.dwell_only && body.dwell_s === undefined) {
      throw new Error("To sound only for a stay, say after how many seconds a stay is reported.");
    }
    await request("PUT", `streams/${id}/rules/${name.value}`, body, unlessChanged(rule));
    close();
  }

  async function remove() {
    if (!confirm(`Delete ${rule.name}?`)) return;
    const path = `streams/${id}/rules/${rule.name}`;
    if (await act("DELETE", path, undefined, { headers: unlessChanged(rule) })) close();
  }

  return form(
    save,
    h("div.bar", {}, hint, remover),
    kind !== "temperature" && feetNote(),
    !rule.name && field("Name", name), // counts and events go by the name, so it stays
    ownFields,
    alarm.element,
    limits?.element ?? null,
    h(
      "div.row",
      {},
      h("button.primary", {}, "Save"),
      button("Cancel", close),
      Boolean(rule.name) && button("Delete", remove, ".danger"),
    ),
  );
}

function feetNote() {
  const figure = svg(
    "svg",
    { viewBox: "0 0 40 44", "aria-hidden": true },
    svg("path", { class: "area", d: "M8 31h26l5 12H1z" }),
    svg("path", { d: "M20 9a3 3 0 110-6 3 3 0 010 6v14l-4 14m4-14l4 14M14 22l6-10 6 10" }),
    svg("path", { class: "feet", d: "M20 37h0" }),
  );
  const text = "Feet are what counts, so draw on the ground. A dot marks those of each track.";
  return h("div.bar.feet-note", {}, figure, h("p.quiet", {}, text));
}

/** Which of a line's directions count, and their names. `shape` holds them, and shows them. */
function wayFields(rule, shape) {
  const direction = select([["", "Both ways"], ...WAYS.map((way) => [way, ""])]);
  direction.value = rule.direction ?? "";
  const names = WAYS.map((way, index) => {
    const placeholder = `such as ${["in", "out"][index]}`;
    return h("input", { value: rule[`${way}_name`] ?? "", maxLength: 32, placeholder });
  });
  const nameFields = names.map((input) => field("", input));
  const nameRow = h("div.row", {}, ...nameFields);
  const element = h("div.stack", {}, nameRow, field("Count", direction));
  function read() {
    const [right, left] = names.map(({ value }) => value.trim() || null);
    shape.ways = { direction: direction.value || null, right_name: right, left_name: left };
  }
  element.oninput = () => {
    read();
    shape.draw();
  };
  function update() {
    const points = shape.isComplete ? shape.points : rule.points;
    element.hidden = !points;
    if (!points) return;
    WAYS.forEach((way, index) => {
      const [arrow, line] = [directionArrow({ points }, way), { ...shape.ways, points }];
      setText(nameFields[index].firstChild, `Name for ${arrow}`);
      setText(direction.options[index + 1], `Only ${directionName(line, way)} ${arrow}`);
    });
  }
  read();
  return { element, update };
}

function alarmFields(rule, quietTime) {
  const alarm = h("input", { checked: rule.alarm ?? rule.kind === "temperature" });
  const stayOnly = h("input", { checked: Boolean(rule.dwell_only) });
  const schedule = scheduleEditor(rule.schedule ?? []);
  const details = h(
    "fieldset",
    {},
    rule.kind === "zone" && checkbox("Only for a stay, not for entering", stayOnly),
    schedule.element,
    quietTime,
  );
  alarm.onchange = () => (details.hidden = details.disabled = !alarm.checked);
  alarm.onchange();
  const values = () => ({
    alarm: alarm.checked,
    dwell_only: (alarm.checked && stayOnly.checked) || null,
    schedule: alarm.checked ? schedule.entries() : rule.schedule,
  });
  return { element: h("div.stack", {}, checkbox("Sound the alarm", alarm), details), values };
}

function limitFields(rule, { ground, radiometric }, numberRow) {
  const labels = h("input", { value: rule.labels?.join(", ") ?? "", placeholder: "any" });
  // A limit that is set stays in view, so that it can be taken away.
  const pair = (name, isPossible) => {
    const keys = [`min_${name}`, `max_${name}`];
    const isSet = keys.some((key) => (rule[key] ?? null) !== null);
    return Boolean(isPossible || isSet) && numberRow(...keys);
  };
  const element = h(
    "details",
    {},
    h("summary", {}, "Only some targets"),
    field("Labels, with commas between", labels),
    pair("height_m", ground),
    pair("speed_m_s", ground),
    !ground && h("p.quiet", {}, "For limits on height and speed, calibrate the ground first."),
    pair("size_px", true),
    pair("temp_c", radiometric),
  );
  element.open = [...element.querySelectorAll("input")].some(({ value }) => value !== "");
  function values() {
    if (labels.value === rule.labels?.join(", ")) return { labels: rule.labels }; // commas and all
    const typed = labels.value.split(",").map((label) => label.trim());
    return { labels: typed.filter(Boolean) };
  }
  return { element, values };
}
