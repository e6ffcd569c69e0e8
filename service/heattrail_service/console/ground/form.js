import { act, form } from "../actions.js";
import { query, request, unlessChanged } from "../api.js";
import { button, checkbox, field, h, numberIn, numberInput, select, setText } from "../dom.js";
import { paced } from "../pace.js";
import { state } from "../state.js";
import { plain } from "../wording.js";
import { pointFields } from "./points.js";

const PREVIEW_MS = 150;
const METHODS = [
  ["points", "Points whose metres I know"],
  ["mounting", "The camera’s height and tilt"],
  ["walkers", "People who walked through"],
];
const HFOV = { min: 1, max: 150 };
const MOUNTING = {
  height_m: ["Height (m)", { min: 0.1, max: 10_000, required: true }],
  tilt_deg: ["Tilt, down from level (°)", { min: -45, max: 90, required: true }],
  hfov_deg: ["Field of view, across (°)", { ...HFOV, required: true }],
  roll_deg: ["Roll, clockwise (°)", { min: -45, max: 45, placeholder: 0 }],
};

/** Each method gives an `element`, and `ground()`, which throws what is still missing. */
export function groundForm(id, tool, close) {
  const stream = state.streams.get(id);
  const saved = stream.ground ?? {};
  const method = select(METHODS, { value: saved.height_m ? "mounting" : "points" });
  const methods = {
    points: pointFields(tool.handles, saved),
    mounting: mountingFields(saved),
    walkers: walkerFields(id, (estimate) => {
      methods.mounting.fill(estimate);
      method.value = "mounting";
      method.onchange();
    }),
  };
  const ground = () => methods[method.value].ground(tool.handles.size);
  const verdict = h("p", { role: "status" });
  const wasMoved = h("input");

  const preview = paced(async () => {
    const { feet } = tool;
    let answer = null;
    try {
      const path = `streams/${id}/ground/preview?${query({ x: feet[0], y: feet[1] })}`;
      answer = await (await request("POST", path, ground())).json();
      setText(verdict, answer.problem ? plain(answer.problem) : checkText(answer));
    } catch ({ message }) {
      setText(verdict, message);
    }
    if (!element.isConnected) return;
    verdict.className = answer?.problem ? "problem" : "quiet";
    tool.show(answer, feet);
    methods.points.judge(answer);
  }, PREVIEW_MS);

  async function save() {
    await request("PATCH", `streams/${id}`, { ground: ground() }, unlessChanged(stream));
    close();
    if (wasMoved.checked) await act("DELETE", `streams/${id}/traffic`);
  }

  async function remove() {
    if (!confirm("Remove the calibration? Rules with limits in metres stop watching.")) return;
    const headers = unlessChanged(stream);
    if (await act("PATCH", `streams/${id}`, { ground: null }, { headers })) close();
  }

  const element = form(
    save,
    field("From", method),
    ...Object.values(methods).map((one) => one.element),
    verdict,
    checkbox("The camera has moved: forget where its tracks went", wasMoved),
    h(
      "div.row",
      {},
      h("button.primary", {}, "Save"),
      button("Cancel", close),
      Boolean(stream.ground) && button("Remove", remove, ".danger"),
    ),
  );
  element.oninput = () => tool.draw();
  tool.onChange = () => {
    methods.points.update();
    queueMicrotask(preview); // once the form is in the page
  };
  method.onchange = () => {
    for (const [name, one] of Object.entries(methods)) {
      one.element.hidden = one.element.disabled = name !== method.value;
    }
    tool.takesPoints = method.value === "points";
    tool.draw();
  };
  method.onchange();
  return element;
}

function checkText({ grid, camera, person }) {
  const place = person?.place_m.map((value) => value.toFixed(1));
  return (
    `Check it: the squares should be ${grid.step_m} m, the figure 1.7 m tall, and the camera ` +
    `${camera[2].toFixed(1)} m up. Drag the figure beside someone. ` +
    (place ? `It stands at x ${place[0]} m, y ${place[1]} m.` : "It is above the horizon now.")
  );
}

function mountingFields(saved) {
  const inputs = Object.entries(MOUNTING).map(([name, [, limits]]) =>
    numberInput({ name, ...limits }),
  );
  const fields = inputs.map((input) => field(MOUNTING[input.name][0], input));
  const note = h("p.quiet", {}, "It measures from its own foot, so it gets a plan to itself.");
  let { size } = saved;
  function fill(ground) {
    for (const input of inputs) input.value = ground[input.name] ?? "";
    ({ size } = ground);
  }
  function ground(pictureSize) {
    if (inputs.some(({ validity }) => validity.valueMissing)) {
      throw new Error("Give the height, the tilt and the field of view, to see the grid.");
    }
    const values = inputs.map((input) => [input.name, numberIn(input)]);
    return { size: size ?? pictureSize, ...Object.fromEntries(values) };
  }
  fill(saved);
  return { element: h("fieldset", {}, h("div.pairs", {}, ...fields), note), fill, ground };
}

function walkerFields(id, use) {
  const known = numberInput(HFOV);
  const problem = h("p.problem", { role: "alert" });
  const estimator = button("Estimate", async () => {
    if (!known.reportValidity()) return;
    [estimator.disabled, problem.textContent] = [true, ""];
    try {
      const path = `streams/${id}/ground/estimate`;
      use(await (await request("POST", path, { hfov_deg: numberIn(known) })).json());
    } catch ({ message }) {
      problem.textContent = message;
    }
    estimator.disabled = false;
  });
  const advice =
    "It takes the people whom this stream has tracked as 1.7 m tall. They must have walked both " +
    "near and far. Points are more exact.";
  const element = h(
    "fieldset",
    {},
    h("p.quiet", {}, advice),
    field("Field of view, if the data sheet gives it (°)", known),
    estimator,
    problem,
  );
  function ground() {
    throw new Error("Press Estimate, then check the grid.");
  }
  return { element, ground };
}
