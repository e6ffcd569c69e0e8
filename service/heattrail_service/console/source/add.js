import { form } from "../actions.js";
import { request } from "../api.js";
import { checkbox, field, h, openDialog, select } from "../dom.js";
import { freeName, nameInput } from "../names.js";
import { on, state } from "../state.js";
import { DETECTORS } from "../stream/settings.js";
import { sourceFields } from "./fields.js";

export function openAddStream() {
  const source = sourceFields();
  const [name, loop, paused] = [nameInput(), h("input"), h("input")];
  const playback = h("div.row", {}, checkbox("Loop", loop), checkbox("Start paused", paused));
  const finder = select(DETECTORS.filter(([value]) => value !== "onnx")); // that needs a model

  function update() {
    playback.hidden = source.file() === null;
    // Never from an address, which may hold a password.
    const stem = source.file()?.replace(/^.*\/|\.\w+$/g, "") ?? "camera";
    name.placeholder = freeName(stem, state.streams.keys());
  }

  async function add() {
    const id = name.value || name.placeholder;
    const playing = playback.hidden ? {} : { loop: loop.checked, paused: paused.checked };
    const detector = finder.value || null;
    await request("POST", "streams", { id, ...source.read(), ...playing, detector });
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
      source.place,
      playback,
      field("Name", name),
      field("Detector", finder),
      h("details", {}, h("summary", {}, "Source options"), source.options),
      h("button.primary", {}, "Add"),
    ),
  );
  dialog.onchange = update;
  dialog.querySelector("select").focus();
  update();
}
