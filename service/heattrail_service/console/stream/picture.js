import { h, svg } from "../dom.js";
import { every, paced } from "../pace.js";
import { on } from "../state.js";
import { Still } from "../still.js";

const FRAME_MS = 33;
const CHECK_MS = 250;
const KEY_STEP_PX = 8; // or 1 with Shift
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/**
 * The live picture, and the pointer or keyboard cursor on it, in sensor pixels. Gestures go to
 * `tool`: `down`, `move` and `up` for a pointer, `press` for Enter, and `cancel`. While it
 * `ignoresTouch`, a finger scrolls the page instead.
 */
export class Picture {
  tool = null;
  onCursor = () => {};
  cursor = null;
  size = { width: 4, height: 3 };
  marks = svg("svg", { class: "marks", preserveAspectRatio: "none" });
  #canvas = h("canvas", {
    id: "picture",
    tabIndex: 0,
    role: "application",
    ariaLabel: "Live picture. Arrow keys move a cursor, and Enter places a corner.",
  });
  #crosshair = h("div.crosshair", { hidden: true });
  // The frame has exactly the picture's shape, so the bars beside it take no gestures.
  frame = h("div.frame", {}, this.#canvas, this.marks, this.#crosshair);
  #pointer = null;

  constructor(id, signal) {
    this.still = new Still(id, this.#canvas);
    // One still at a time, so a slow link skips frames and never lags.
    const refresh = paced(async () => {
      if (signal.aborted || !this.still.isDue) return;
      await this.still.load();
      if (this.still.shown) this.#resize(this.still.shown);
    }, FRAME_MS);
    on("tracks", ({ stream }) => stream === id && refresh(), signal);
    every(CHECK_MS, refresh, signal);
    refresh();
    this.#listen();
  }

  focus() {
    this.#canvas.focus({ preventScroll: true });
  }

  /** Puts an element of the frame at a sensor point. */
  place(element, [x, y]) {
    element.style.left = `${(100 * x) / this.size.width}%`;
    element.style.top = `${(100 * y) / this.size.height}%`;
  }

  pointAt({ clientX, clientY }) {
    const { left, top, width, height } = this.#canvas.getBoundingClientRect();
    const x = ((clientX - left) / width) * this.size.width;
    return this.#clamped(x, ((clientY - top) / height) * this.size.height);
  }

  /** Where an arrow key takes a point, or null for another key. */
  nudged([x, y], event) {
    if (!(event.key in ARROWS) || event.altKey || event.metaKey) return null;
    event.preventDefault();
    const [dx, dy] = ARROWS[event.key].map((sign) => sign * (event.shiftKey ? 1 : KEY_STEP_PX));
    return this.#clamped(x + dx, y + dy);
  }

  screenDistance([ax, ay], [bx, by]) {
    return (Math.hypot(ax - bx, ay - by) * this.#canvas.clientWidth) / this.size.width;
  }

  #clamped(x, y) {
    return [Math.min(Math.max(x, 0), this.size.width), Math.min(Math.max(y, 0), this.size.height)];
  }

  #resize({ width, height, aspect }) {
    this.size = { width, height };
    this.frame.style.setProperty("--aspect", aspect);
    this.marks.setAttribute("viewBox", `0 0 ${width} ${height}`);
  }

  #moveCursor(point, isByKey = false) {
    this.cursor = point;
    this.#crosshair.hidden = !isByKey;
    if (point) this.place(this.#crosshair, point);
    this.onCursor();
  }

  #listen() {
    const canvas = this.#canvas;
    const holdPage = (event) => this.tool?.ignoresTouch || event.preventDefault();
    canvas.addEventListener("touchstart", holdPage, { passive: false });
    canvas.onpointerdown = (event) => {
      if (event.button !== 0 || !event.isPrimary || !this.still.shown) return;
      canvas.setPointerCapture((this.#pointer = event.pointerId));
      this.#moveCursor(this.pointAt(event));
      if (event.pointerType !== "touch" || !this.tool?.ignoresTouch) this.tool?.down(this.cursor);
    };
    canvas.onpointermove = (event) => {
      if (!event.isPrimary || !this.still.shown) return;
      this.#moveCursor(this.pointAt(event));
      this.tool?.move(this.cursor);
    };
    canvas.onpointerup = (event) => {
      if (event.pointerId !== this.#pointer) return;
      this.#pointer = null;
      this.tool?.up(this.pointAt(event));
    };
    canvas.onpointerleave = (event) => event.pointerType === "mouse" && this.#moveCursor(null);
    canvas.onpointercancel = canvas.onblur = () => {
      this.#moveCursor(null);
      this.tool?.cancel();
    };
    canvas.onkeydown = (event) => this.still.shown && this.#key(event);
  }

  #key(event) {
    const at = this.cursor ?? [this.size.width / 2, this.size.height / 2];
    const to = this.nudged(at, event);
    if (to) {
      this.#moveCursor(to, true);
      this.tool?.move(to);
    } else if (event.key === "Enter") {
      this.#moveCursor(at, true);
      this.tool?.press(at);
    } else if (event.key === "Escape") {
      this.tool?.cancel();
    }
  }
}
