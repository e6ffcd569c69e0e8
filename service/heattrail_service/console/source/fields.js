import { field, h, numberIn, numberInput, select } from "../dom.js";
import { recordingPicker } from "./recordings.js";

const SCHEMES = "gige://192.0.2.10, usb://0, flir://…, rtsp://… or sim://walkers";
const KINDS = [
  ["file", "A recording"],
  ["camera", "A camera"],
];
const UNITS = [
  ["", "As stated"],
  ["celsius", "Celsius"],
  ["kelvin", "Kelvin"],
  ["fahrenheit", "Fahrenheit"],
];
const number = (min, max, placeholder = "") => numberInput({ min, max, placeholder });

/** Every option of a source, under what it is for: `{ heading: { key: [caption, control] } }`. */
const optionGroups = () => ({
  "If the source states no rate, or a wrong one": {
    fps: ["Frames a second", number(0.001, 10_000)],
  },
  "For 16-bit counts that are linear in temperature": {
    scale: ["Scale (kelvin per count)", number(0.0001, 1, "such as 0.01")],
    offset_c: ["°C at count 0", number(-273.15, 2000, "−273.15")],
  },
  "For other 16-bit counts": {
    calibration: [
      "Calibration: a radiometric JPEG in the media folder, or two blackbody readings",
      h("input", { placeholder: "counts:°C,counts:°C", spellcheck: false }),
    ],
  },
  "For floating-point pictures": { unit: ["Unit", select(UNITS)] },
  "For FLIR's files and cameras, and with a calibration": {
    emissivity: ["Emissivity (0 to 1)", number(0.01, 1)],
    reflected_c: ["Surroundings (°C)", number(-273, 2000)],
    distance_m: ["Distance (m)", number(0, 10_000)],
    air_c: ["Air (°C)", number(-100, 100)],
    humidity: ["Humidity (0 to 1)", number(0, 1)],
  },
});

/** The fields for a source and for its options, filled in from `stream` if there is one. */
export function sourceFields(stream = { source: "" }) {
  const isAddress = stream.source.includes("://");
  const kind = select(KINDS, { value: isAddress ? "camera" : "file" });
  const picker = recordingPicker(isAddress ? undefined : stream.source || undefined);
  const address = h("input", { required: true, spellcheck: false, autocomplete: "off" });
  if (isAddress) address.value = stream.source;
  const parts = {
    file: picker.element,
    camera: h("fieldset", {}, field("Address", address), h("p.quiet", {}, `Such as ${SCHEMES}.`)),
  };
  const place = h("div.stack", {}, field("Source", kind), parts.file, parts.camera);
  function choose(value) {
    kind.value = value;
    for (const [key, part] of Object.entries(parts)) part.hidden = part.disabled = key !== value;
  }
  kind.onchange = () => choose(kind.value);
  place.addEventListener("upload", () => choose("file"));
  choose(kind.value);

  const controls = {};
  const groups = Object.entries(optionGroups()).map(([heading, group]) => {
    const fields = Object.entries(group).map(([key, [caption, control]]) => {
      controls[key] = Object.assign(control, { value: stream[key] ?? "" });
      return field(caption, control);
    });
    return h("fieldset", {}, h("legend", {}, heading), h("div.row", {}, ...fields));
  });

  function read() {
    // The service would take a bare address for the name of a file.
    if (kind.value === "camera" && !address.value.includes("://")) {
      throw new Error("Begin the address with the kind of camera, such as gige:// or rtsp://.");
    }
    const values = { source: kind.value === "file" ? picker.choice.value : address.value.trim() };
    for (const [key, control] of Object.entries(controls)) {
      values[key] = control.type === "number" ? numberIn(control) : control.value.trim() || null;
    }
    return values;
  }
  const file = () => (kind.value === "file" ? picker.choice.value : null);
  return { place, options: h("div.stack", {}, ...groups), file, read };
}
