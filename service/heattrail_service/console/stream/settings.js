import { act, form } from "../actions.js";
import { getJson, request, unlessChanged } from "../api.js";
import { button, factList, field, h, numberIn, numberInput, openDialog, select } from "../dom.js";
import { state } from "../state.js";

export const DETECTORS = [
  ["thermal", "People, vehicles and animals"],
  ["warm", "Warm targets (fixed camera)"],
  ["faster-rcnn", "Faster R-CNN"],
  ["onnx", "An ONNX model"],
  ["", "Off"],
];
const FFC_ASKED = "The camera was asked for a flat-field correction.";

export function openDetector(id) {
  const stream = state.streams.get(id);
  const detector = select(DETECTORS, { value: stream.detector ?? "", autofocus: true });
  const model = select([["", "The built-in one"]]);
  const modelField = field("Model, from the data folder's models/", model);
  const offer = (path) => model.add(new Option(path, path, false, path === stream.model));
  if (stream.model) offer(stream.model);
  getJson("models").then(
    (models) => models.forEach(({ path }) => path !== stream.model && offer(path)),
    ({ message }) => modelField.append(h("span.problem", {}, message)),
  );
  const fraction = (value) => numberInput({ min: 0, max: 1, value, placeholder: "default" });
  const [minScore, sensitivity] = [fraction(stream.min_score), fraction(stream.sensitivity)];
  const scoreField = field("Lowest score that starts a track (0 to 1)", minScore);
  const sensitivityField = field("Sensitivity (0 to 1)", sensitivity);
  detector.onchange = () => {
    modelField.hidden = ["", "warm"].includes(detector.value);
    scoreField.hidden = minScore.disabled = detector.value === "";
    sensitivityField.hidden = sensitivity.disabled = detector.value !== "warm";
  };
  detector.onchange();
  async function apply() {
    const choice = {
      detector: detector.value || null,
      model: (!modelField.hidden && model.value) || null,
      min_score: scoreField.hidden ? null : numberIn(minScore),
      sensitivity: sensitivityField.hidden ? null : numberIn(sensitivity),
    };
    await request("PATCH", `streams/${id}`, choice, unlessChanged(stream));
    dialog.close();
  }
  const dialog = openDialog(
    "Find targets",
    form(
      apply,
      field("Detector", detector),
      modelField,
      scoreField,
      sensitivityField,
      !stream.live && h("p.quiet", {}, "Another detector replaces the tracks that nobody has corrected."),
      h("button.primary", {}, "Apply"),
    ),
  );
}

async function describeRecording(response) {
  const { file, frames, dropped_frames: dropped, error } = await response.json();
  const kept = `${file} in the media folder has ${frames} frames.`;
  const gaps = dropped ? ` ${dropped} more were dropped.` : "";
  if (error) throw new Error(`${error} ${kept}${gaps}`);
  return kept + gaps;
}

export function openDetails(id) {
  const stream = state.streams.get(id);
  const { recording } = stream;
  const facts = {
    Source: stream.source,
    Camera: stream.camera,
    Picture: stream.width && `${stream.width}×${stream.height}`,
    "Dropped frames": `${stream.dropped_frames}`,
    "Detector’s rate": stream.detector && `${stream.detected_fps} frames a second`,
    Reconnections: stream.live && `${stream.reconnections}`,
    Restarts: `${stream.restarts}`,
    Recording: recording && (recording.error ?? `${recording.file}, ${recording.frames} frames`),
    "Set in": stream.origin === "config" && "The service's configuration or command line",
  };
  const command = (label, method, path, report) =>
    button(label, () => {
      dialog.close();
      act(method, `streams/${id}/${path}`, undefined, { report });
    });
  async function remove() {
    if (!confirm(`Remove ${id}, with its rules and tracks? Its events stay.`)) return;
    dialog.close();
    const headers = unlessChanged(stream);
    if (await act("DELETE", `streams/${id}`, undefined, { headers })) location.hash = "#/";
  }
  const dialog = openDialog(
    id,
    factList(facts),
    h(
      "div.row.writes",
      {},
      recording
        ? command("Stop recording", "DELETE", "recording", describeRecording)
        : command("Record", "POST", "recording"),
      stream.live && command("Flat-field correction", "POST", "ffc", () => FFC_ASKED),
      button("Remove stream", remove, ".danger"),
    ),
  );
}
