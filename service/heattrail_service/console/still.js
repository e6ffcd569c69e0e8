import { request } from "./api.js";
import { state } from "./state.js";

const AGAIN_MS = 3000; // a picture that seems unchanged, or that failed, is asked for this often
const PALETTE_KEY = "heattrail.palette";

export const PALETTES = [
  ["auto", "Auto"],
  ["inferno", "Inferno"],
  ["white-hot", "White hot"],
  ["black-hot", "Black hot"],
  ["rainbow", "Rainbow"],
];
export const palette = () => localStorage.getItem(PALETTE_KEY) ?? PALETTES[0][0];
export const choosePalette = (name) => localStorage.setItem(PALETTE_KEY, name);

/** A stream's picture on a canvas. Each is a short request, so none holds on to a connection. */
export class Still {
  shown = null; // { frame, width, height, aspect } of what is on the canvas, in sensor pixels
  askedMs = -AGAIN_MS;
  isHeld = false; // during a gesture
  isFrozen = false; // by its viewer
  #askedFor = null;
  #isLoading = false;
  #id;
  #canvas;

  constructor(id, canvas) {
    this.#id = id;
    this.#canvas = canvas;
  }

  get isDue() {
    if (this.isFrozen) return false;
    if (this.#isLoading || this.isHeld || document.hidden || state.link !== "online") return false;
    if ((state.streams.get(this.#id)?.frame ?? null) === null) return false;
    return this.#askedFor !== this.#version() || performance.now() - this.askedMs > AGAIN_MS;
  }

  async load() {
    [this.#askedFor, this.askedMs, this.#isLoading] = [this.#version(), performance.now(), true];
    try {
      const response = await request(
        "GET",
        `streams/${this.#id}/snapshot.jpg?palette=${palette()}`,
      );
      const bitmap = await createImageBitmap(await response.blob());
      if (!this.isHeld && !this.isFrozen) this.#draw(bitmap, Number(response.headers.get("X-Frame-Index")));
      else this.#askedFor = null;
      bitmap.close();
    } catch {
      // The stream's condition says why, over the last picture.
    }
    this.#isLoading = false;
  }

  #version() {
    const [stream, latest] = [state.streams.get(this.#id), state.latest.get(this.#id)];
    const tracks = latest?.tracks.map(({ id, label, box }) => [id, label, box]);
    return JSON.stringify([
      latest?.frame ?? stream.frame,
      stream.state,
      stream.rules,
      tracks,
      palette(),
    ]);
  }

  #draw(bitmap, frame) {
    const canvas = this.#canvas;
    const { width, height, pixel_aspect: stretch } = state.streams.get(this.#id) ?? bitmap;
    const shownWidth = Math.round((stretch ?? 1) * bitmap.width);
    if (canvas.width !== shownWidth || canvas.height !== bitmap.height) {
      Object.assign(canvas, { width: shownWidth, height: bitmap.height });
    }
    canvas.getContext("2d").drawImage(bitmap, 0, 0, shownWidth, bitmap.height);
    canvas.dataset.frame = frame;
    this.shown = { frame, width, height, aspect: ((stretch ?? 1) * width) / height };
  }
}
