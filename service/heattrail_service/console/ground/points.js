import { field, h, keyedList, numberIn, numberInput, setText } from "../dom.js";
import { iconButton } from "../icons.js";
import { nameInput } from "../names.js";

const FEWEST = 4;
const DOUBTFUL_SHARE = 0.03; // of the points' spread. The service allows more, for a wide lens.
const ADVICE =
  "Click four or more places on level ground, far apart, and give each one’s metres. Cameras " +
  "on one plan must measure from the same origin, along the same axes.";

/** A row of metres for each of the points on the picture. */
export function pointFields(handles, { points, size, plan }) {
  const given = (points ?? []).map(([x, y, ...metres]) => ({ at: [x, y], metres }));
  handles.set(given, size ?? undefined);
  const planName = nameInput({ value: plan ?? "", placeholder: "site" });
  const [list, doubt] = [h("div.stack"), h("p.idle")];
  const show = keyedList(
    list,
    (point) => point,
    (point) => row(handles, point),
  );
  function update() {
    show(handles.points);
    head.hidden = handles.points.length === 0;
  }

  function ground(pictureSize) {
    const lacking = handles.points.findIndex(({ metres }) => metres.includes(null));
    if (lacking >= 0) throw new Error(`Give the metres of point ${lacking + 1}.`);
    const missing = FEWEST - handles.points.length;
    if (missing > 0) throw new Error(`Click ${missing} more on the picture, to see the grid.`);
    const rows = handles.places.map((at, index) => [...at, ...handles.points[index].metres]);
    return { size: pictureSize, points: rows, plan: planName.value || null };
  }

  /** Marks the point that a preview refuses, or tells how well each fits. */
  function judge(preview) {
    // Four points always fit exactly, which proves nothing.
    const misses = handles.points.length > FEWEST ? preview?.misses_m : null;
    handles.points.forEach((point, index) => {
      Object.assign(point, { isRefused: preview?.point === index, missM: misses?.[index] });
    });
    const worstM = Math.max(0, ...(misses ?? []));
    const advice = `The points disagree by up to ${worstM.toFixed(1)} m. Check the metres of each.`;
    setText(doubt, worstM > DOUBTFUL_SHARE * spreadM(handles.points) ? advice : "");
    handles.draw();
    update();
  }

  const captions = ["", "x (m)", "y (m)"].map((text) => h("span.quiet", {}, text));
  const head = h("div.ground-point", { ariaHidden: true }, ...captions);
  const element = h(
    "fieldset",
    {},
    h("p.quiet", {}, ADVICE),
    head,
    list,
    doubt,
    field("Plan", planName),
  );
  return { element, update, ground, judge };
}

function spreadM(points) {
  const span = (values) => Math.max(...values) - Math.min(...values);
  return Math.hypot(...[0, 1].map((axis) => span(points.map(({ metres }) => metres[axis]))));
}

function row(handles, point) {
  point.metres ??= [null, null];
  const inputs = ["x", "y"].map((axis, index) => {
    const value = point.metres[index] ?? "";
    const input = numberInput({ name: axis, value, required: true });
    input.oninput = () => (point.metres[index] = numberIn(input));
    input.onfocus = () => {
      handles.chosen = point;
      handles.draw();
    };
    return input;
  });
  const [name, fit] = [h("b"), h("span.quiet")];
  const remover = iconButton("close", "Remove it", () => handles.remove(point));
  const element = h("div.ground-point", {}, name, ...inputs, fit, remover);
  function update() {
    const number = handles.points.indexOf(point) + 1;
    setText(name, `${number}`);
    setText(fit, typeof point.missM === "number" ? `${point.missM.toFixed(2)} m off` : "");
    remover.ariaLabel = `Remove point ${number}`;
    for (const input of inputs) {
      input.ariaLabel = `${input.name} of point ${number} (m)`;
      input.ariaInvalid = point.isRefused ? "true" : null;
    }
  }
  return { element, update };
}
