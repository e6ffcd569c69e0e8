// A tab has one upload at a time. It goes on behind a closed dialog, shown among the banners.
import { getJson, upload } from "../api.js";
import { button, h, setText } from "../dom.js";
import { fileSize } from "../format.js";

let running = null;
const [caption, bar] = [h("span"), h("progress", { ariaLabel: "Upload" })];
const cancel = button("Cancel upload", () => running.abort());

export const uploadProgress = h("div.upload", { hidden: true }, caption, bar, cancel);

addEventListener("beforeunload", (event) => running && event.preventDefault());

/** Puts a file into the media folder. Resolves to false if the person cancels it. */
export async function uploadRecording(file) {
  if (running) throw new Error("Another upload is under way. Wait for it, or cancel it.");
  const { signal } = (running = new AbortController());
  function onProgress(share) {
    bar.value = share;
    setText(caption, `${Math.floor(100 * share)}% of ${fileSize(file.size)} · ${file.name}`);
  }
  onProgress(0);
  uploadProgress.hidden = false;
  try {
    await check(file);
    await upload(`media/${encodeURIComponent(file.name)}`, file, { onProgress, signal });
    return true;
  } catch (error) {
    if (signal.aborted) return false;
    throw error;
  } finally {
    running = null;
    uploadProgress.hidden = true;
  }
}

/** A browser reads the service's refusal only once it has sent the whole file. */
async function check(file) {
  const [media, folder] = await Promise.all([getJson("media"), getJson("media-folder")]);
  const size = `${file.name} has ${fileSize(file.size)}`;
  if (media.some(({ path }) => path === file.name)) {
    throw new Error(`There is a file named ${file.name} already. Choose it, or rename yours.`);
  }
  if (file.size > folder.max_upload_bytes) {
    throw new Error(`${size}, too much for an upload. Copy it into ${folder.path}.`);
  }
  if (file.size > folder.room_bytes) {
    throw new Error(`${size}, and the disk has room for ${fileSize(folder.room_bytes)}.`);
  }
  await file.slice(0, 1).arrayBuffer().catch(() => {
    throw new Error(`${file.name} cannot be read. If it is a folder, copy it into ${folder.path}.`);
  });
}
