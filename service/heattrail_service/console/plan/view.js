import { getJson } from "../api.js";
import { h, select, setText } from "../dom.js";
import { every } from "../pace.js";
import { currentRoute, hashFor } from "../route.js";
import { state } from "../state.js";
import { drawingPanel } from "./drawing.js";
import { PlanMap } from "./map.js";
import { streamOnPlan } from "./streams.js";
import { trafficPanel } from "./traffic.js";

const RELOAD_MS = 3000;
const REDRAW_MS = 100;
const OWN_PREFIX = "camera.";

const planName = ({ id }) =>
  id.startsWith(OWN_PREFIX) ? `${id.slice(OWN_PREFIX.length)} alone` : id;

/** `#/plan?plan=ID`, or `?stream=ID` for the plan that it is on. */
export function planView(signal) {
  const chooser = select([], { ariaLabel: "Plan" });
  chooser.onchange = () => (location.hash = hashFor("/plan", { plan: chooser.value }));
  const [stage, list] = [h("div.plan-stage"), h("ul.stack.plan-streams")];
  const [problem, note, absent] = [h("p.problem"), h("p.quiet"), h("p.quiet")];
  const [traffic, drawing] = [trafficPanel(signal), drawingPanel(reload)];
  let [plans, streams, asked, answered] = [[], [], 0, 0];
  let shown = {}; // { frame, text, map }

  /** Only a later answer outdates one, so that a caller finds its own change on return. */
  async function reload() {
    const number = ++asked;
    const loaded = await getJson("plans").catch(() => null); // the shell tells of an outage
    if (!loaded || number < answered || signal.aborted) return;
    [plans, answered] = [loaded, number];
    show();
  }

  function show() {
    const wanted = currentRoute().parameters;
    const has = (plan, id) => plan.streams.some((stream) => stream.id === id);
    const plan = plans.find((one) => one.id === wanted.plan || has(one, wanted.stream)) ?? plans[0];
    if (!plan) return;
    if (`${[...chooser.options].map(({ value }) => value)}` !== `${plans.map(({ id }) => id)}`) {
      chooser.replaceChildren(...plans.map((one) => new Option(planName(one), one.id)));
    }
    chooser.value = plan.id;
    const left = [...state.streams.keys()].filter((id) => !plans.some((one) => has(one, id)));
    setText(absent, left.length ? `Not calibrated, so on no plan: ${left.join(", ")}.` : "");
    const [frame, text] = [`${plan.id} ${plan.y_down}`, JSON.stringify(plan)];
    if (text === shown.text) return;
    const map = frame === shown.frame ? shown.map : new PlanMap(plan);
    if (map !== shown.map) stage.replaceChildren(map.element);
    shown = { frame, text, map };
    draw(plan, map);
  }

  function draw(plan, map) {
    streams = plan.streams.map((stream, index) => streamOnPlan(map, stream, index));
    map.layers.streams.replaceChildren(...streams.map(({ shape }) => shape));
    list.replaceChildren(...streams.map(({ row }) => row));
    setText(problem, plan.problem ?? "");
    setText(note, explain(plan));
    traffic.element.hidden = streams.length === 0;
    traffic.show(plan.id, map);
    drawing.show(plan, map);
    const bounds = [plan.bounds.slice(0, 2), plan.bounds.slice(2)].map((at) => map.local(at));
    map.frame(() => [...(streams.length || !plan.drawing ? bounds : []), ...drawing.corners()]);
    redraw();
  }

  const redraw = () => document.hidden || streams.forEach(({ update }) => update());
  every(REDRAW_MS, redraw, signal);
  every(RELOAD_MS, () => document.hidden || state.link !== "online" || reload(), signal);
  addEventListener("hashchange", show, { signal });
  reload();
  const head = h("div.bar", {}, h("h2", {}, "Plan"), chooser);
  const about = h("section", {}, head, problem, note, list, absent);
  return h("div.split", {}, stage, h("aside", {}, about, traffic.element, drawing.element));
}

function explain({ id, streams }) {
  if (streams.length === 0) {
    return "No stream is on this plan. Open one, press Calibrate, and give points in its metres.";
  }
  return id.startsWith(OWN_PREFIX)
    ? "These metres are from this camera’s own foot. To share a plan, calibrate it from points."
    : "";
}
