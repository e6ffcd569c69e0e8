import { button, h, setText } from "../dom.js";
import { hashFor } from "../route.js";
import { editOnPicture } from "../rules/editing.js";
import { groundForm } from "./form.js";
import { GroundTool } from "./tool.js";

/** Whether a stream knows its ground in metres, and the way to calibrate it. */
export function groundPanel(id, picture, signal) {
  const summary = h("p.quiet");
  const toPlan = h("a", { href: hashFor("/plan", { stream: id }) }, "On the plan ›");
  const opener = button("Calibrate", calibrate, ".writes");
  const element = h(
    "section",
    {},
    h("div.bar", {}, h("h2", {}, "Ground"), toPlan, opener),
    summary,
  );

  function calibrate() {
    editOnPicture(picture, element, signal, (close) => {
      const tool = new GroundTool(picture);
      return { title: "Calibrate the ground", tool, form: groundForm(id, tool, close) };
    });
  }

  function update({ ground }) {
    toPlan.hidden = !ground;
    opener.disabled = !picture.still.shown;
    setText(summary, describe(ground));
  }
  return { element, update };
}

function describe(ground) {
  if (!ground) return "Not calibrated, so tracks have no place, speed or height in metres.";
  if (ground.points) return `Calibrated from ${ground.points.length} points.`;
  return `The camera is ${ground.height_m} m up, and looks down by ${ground.tilt_deg}°.`;
}
