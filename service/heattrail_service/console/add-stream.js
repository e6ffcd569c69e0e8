import { form } from "./actions.js";
import { getJson, request } from "./api.js";
import { checkbox, field, h, numberIn, numberInput, openDialog, select } from "./dom.js";
import { fileSize } from "./format.js";
import { freeName, nameInput } from "./names.js";
import { on, state } from "./state.js";
import { DETECTORS } from "./stream/settings.js";

const SCHEMES = "gige://192.0.2.10, usb://0, flir://…, rtsp://… or sim://walkers";
const NO_MEDIA =
  "The media folder is empty. Copy a recording into it: unless the service has a --media-dir, " +
  "it is media/ in the data folder (~/.local/share/heattrail on Linux).";

export function openAddStream() {
  const kind = select(
    [
      ["file", "A recording"],
      ["camera", "A camera"],
    ],
    { autofocus: true },
  );
  const file = select([], { required: true, size: 6 });
  const fileHint = h("p.quiet", {}, "Reading the media folder…");
  const address = h("input", { required: true, spellcheck: false, autocomplete: "off" });
  const name = nameInput();
  const [loop, paused] = [h("input"), h("input")];
  const finder = select(DETECTORS.filter(([value]) => value !== "onnx")); // that needs a model
  const options = {
    scale: numberInput(),
    offset_c: numberInput(),
    emissivity: numberInput(),
    fps: numberInput(),
  };
  const parts = {
    file: h(
      "fieldset",
      {},
      field("Recording", file),
      fileHint,
      h("div.row", {}, checkbox("Loop", loop), checkbox("Start paused", paused)),
    ),
    camera: h("fieldset", {}, field("Address", address), h("p.quiet", {}, `Such as ${SCHEMES}.`)),
  };

  function update() {
    for (const [key, part] of Object.entries(parts))
      part.hidden = part.disabled = key !== kind.value;
    // Never from an address's other parts, which may hold a password.
    const stem =
      kind.value === "file"
        ? file.value
            .replace(/\.\w+$/, "")
            .split("/")
            .at(-1)
        : "camera";
    name.placeholder = freeName(stem, state.streams.keys());
  }

  async function add() {
    // The service would take a bare address for the name of a file.
    if (kind.value === "camera" && !address.value.includes("://")) {
      throw new Error("Begin the address with the kind of camera, such as gige:// or rtsp://.");
    }
    const id = name.value || name.placeholder;
    const source =
      kind.value === "file"
        ? { source: file.value, loop: loop.checked, paused: paused.checked }
        : { source: address.value.trim() };
    const numbers = Object.entries(options).map(([key, input]) => [key, numberIn(input)]);
    const detector = finder.value || null;
    await request("POST", "streams", { id, ...source, detector, ...Object.fromEntries(numbers) });
    const waiting = new AbortController();
    dialog.addEventListener("close", () => waiting.abort());
    if (!dialog.open) return;
    on(
      "state",
      () => {
        if (!state.streams.has(id)) return;
        dialog.close();
        location.hash = `#/streams/${id}`;
      },
      waiting.signal,
    );
  }

  const dialog = openDialog(
    "Add a stream",
    form(
      add,
      field("Source", kind),
      parts.file,
      parts.camera,
      field("Name", name),
      field("Detector", finder),
      h(
        "details",
        {},
        h("summary", {}, "Source options"),
        h(
          "div.row",
          {},
          field("Kelvin per count", options.scale),
          field("°C at count 0", options.offset_c),
          field("Emissivity", options.emissivity),
          field("Frames a second", options.fps),
        ),
      ),
      h("button.primary", {}, "Add"),
    ),
  );
  kind.onchange = file.onchange = update;
  update();
  getJson("media").then(
    (media) => {
      for (const { path, bytes } of media) {
        file.add(new Option(`${path} (${bytes === null ? "folder" : fileSize(bytes)})`, path));
      }
      fileHint.hidden = media.length > 0;
      fileHint.textContent = NO_MEDIA;
    },
    ({ message }) => (fileHint.textContent = message),
  );
}
