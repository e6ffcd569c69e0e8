import { notify } from "../actions.js";
import { getJson } from "../api.js";
import { button, byId, field, h, select } from "../dom.js";
import { fileSize } from "../format.js";
import { state } from "../state.js";
import { uploadProgress, uploadRecording } from "./uploads.js";

let shown = null; // the picker of the open dialog

/** Gives dropped files to the open picker. Without one, `open` is asked for a dialog that has one. */
export function acceptDrops(open) {
  const isOurs = ({ dataTransfer, target, defaultPrevented }) =>
    dataTransfer.types.includes("Files") && target.type !== "file" && !defaultPrevented;
  addEventListener("dragover", (event) => isOurs(event) && event.preventDefault());
  addEventListener("drop", (event) => {
    if (!isOurs(event)) return;
    event.preventDefault(); // or the browser would leave the console, to show the file
    if (state.link !== "online" || state.session.read_only) return;
    if (!document.querySelector("dialog")) open();
    if (shown?.element.isConnected) shown.take([...event.dataTransfer.files]);
  });
}

/** The media folder's files, of which `choice` holds one, and the means to upload more. */
export function recordingPicker(current) {
  const choice = select(current ? [[current, current]] : [], { required: true, size: 5 });
  const [hint, problem] = [h("p.quiet"), h("p.problem", { role: "status" })];
  const files = h("input", { type: "file", multiple: true, hidden: true });
  const browse = button("Upload a recording…", () => files.click());
  const element = h("fieldset", {}, field("Recording", choice), browse, files);
  element.append(uploadProgress, problem, hint);

  async function list(wanted) {
    const [media, folder] = await Promise.all([getJson("media"), getJson("media-folder")]);
    const labels = new Map(current && [[current, current]]);
    for (const { path, bytes } of media) {
      labels.set(path, `${path} (${bytes === null ? "folder" : fileSize(bytes)})`);
    }
    const chosen = wanted ?? (choice.value || current);
    choice.replaceChildren(...[...labels].map(([path, label]) => new Option(label, path)));
    choice.value = chosen;
    choice.dispatchEvent(new Event("change", { bubbles: true }));
    const most = `${folder.max_upload_bytes / 2 ** 30} GiB`;
    hint.textContent = `Or drop a file of up to ${most} here, or copy it into ${folder.path}.`;
  }

  // The dialog may have been closed, or opened anew, by the time that an upload ends.
  async function take(dropped) {
    element.dispatchEvent(new Event("upload", { bubbles: true }));
    problem.textContent = "";
    for (const file of dropped) {
      try {
        if (!(await uploadRecording(file))) return;
        if (shown.element.isConnected) await shown.list(file.name);
        else notify(`${file.name} is uploaded. Choose it under Add stream.`, "good");
      } catch ({ message }) {
        if (element.isConnected) problem.append(`${message} `);
        else notify(message);
      }
    }
  }

  files.onchange = () => {
    take([...files.files]);
    files.value = ""; // so that the same file can be picked again
  };
  const closed = () => byId("banners").append(uploadProgress);
  queueMicrotask(() => element.closest("dialog").addEventListener("close", closed));
  list().catch(({ message }) => (problem.textContent = message));
  return (shown = { element, choice, list, take });
}
