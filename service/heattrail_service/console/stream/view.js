import { conditionMarks } from "../condition.js";
import { wantRules } from "../connection.js";
import { button, h, select, setText } from "../dom.js";
import { recentEvents } from "../events/timeline.js";
import { groundPanel } from "../ground/panel.js";
import { icon } from "../icons.js";
import { every } from "../pace.js";
import { rulePanel } from "../rules/panel.js";
import { sourceFacts } from "../source/facts.js";
import { on, state } from "../state.js";
import { choosePalette, palette, PALETTES } from "../still.js";
import { arming } from "./arming.js";
import { keptTracks } from "./kept.js";
import { Picture } from "./picture.js";
import { attachProbe } from "./probe.js";
import { seedingTool } from "./seeding.js";
import { openDetails, openDetector } from "./settings.js";
import { trackList } from "./tracks.js";
import { transport } from "./transport.js";

const REDRAW_MS = 250; // figures that change faster cannot be read

export function streamView(id, signal) {
  const picture = new Picture(id, signal);
  const seeding = seedingTool(id, picture);
  attachProbe(id, picture, signal);
  const [condition, controls] = [conditionMarks(), transport(id, picture.still)];
  controls.element.append(seeding.toggle);
  const [source, armed] = [sourceFacts(id), arming(id)];
  const kept = keptTracks(id, seeding.drawAgain, signal);
  const tracks = trackList(id, seeding.drawAgain, kept.lastFrameOf);
  const panels = [rulePanel(id, picture, signal), groundPanel(id, picture, signal), kept, tracks];
  const detector = button("", () => openDetector(id), ".writes");
  const colours = select(PALETTES, { ariaLabel: "Palette", value: palette() });
  colours.onchange = () => choosePalette(colours.value);
  const stage = h("div.stage", {}, picture.frame, condition.veil, condition.disarmed, seeding.prompt);

  function update() {
    const stream = state.streams.get(id);
    if (!stream || document.hidden) return;
    wantRules(id);
    for (const part of [condition, controls, seeding, source, armed, ...panels]) part.update(stream);
    setText(detector, `Detector: ${stream.detector ?? "off"}`);
    if (picture.still.shown) stage.style.setProperty("--aspect", picture.still.shown.aspect);
  }
  on("state", update, signal);
  every(REDRAW_MS, update, signal);
  update();

  const head = h(
    "div.bar",
    {},
    h("a.square", { href: "#/", ariaLabel: "All streams" }, icon("back")),
    h("h2", {}, h("span", {}, id), condition.badge),
    h(
      "div.row",
      {},
      detector,
      colours,
      button("Details", () => openDetails(id)),
    ),
  );
  return h(
    "div.split",
    {},
    h("div.player", {}, head, stage, controls.element),
    h(
      "aside",
      {},
      h("ul.cards", {}, source.element, armed.element),
      ...panels.map(({ element }) => element),
      recentEvents(id, signal),
    ),
  );
}
