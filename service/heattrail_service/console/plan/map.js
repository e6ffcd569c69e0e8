import { button, h, setText, svg } from "../dom.js";
import { CLICK_PX } from "../geometry.js";

const MARGIN = 1.15;
const GRID_PX = 70; // at least, between lines
const [LEAST_M_PER_PX, MOST_M_PER_PX] = [0.002, 500];
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const KEY_STEP_PX = 40;

/**
 * A plan that pans and zooms, with a grid of metres. A `tool` takes the drags and clicks instead.
 * What is drawn in `layers` has `local` coordinates, which are small and have y down.
 */
export class PlanMap {
  tool = null; // { drag([dx, dy]), click([x, y]) }, in local coordinates
  layers = Object.fromEntries(
    ["drawing", "traffic", "streams", "anchors"].map((name) => [name, svg("g", { class: name })]),
  );
  #world = svg("g", {}, ...Object.values(this.layers));
  #grid = svg("g", { class: "metres" });
  #surface = svg("svg", { tabindex: 0, role: "application" }, this.#world, this.#grid);
  #readout = h("output", { ariaLabel: "Metres under the pointer" });
  #origin;
  #ySign;
  #middle = [0, 0];
  #mPerPx = 1;
  #wanted = () => [];
  #isFitted = true;

  constructor({ bounds, y_down: isYDown }) {
    [this.#origin, this.#ySign] = [bounds.slice(0, 2), isYDown ? 1 : -1];
    this.#surface.ariaLabel = "Plan. Arrow keys move it.";
    const zoomer = (label, ariaLabel, factor) =>
      Object.assign(
        button(label, () => this.#zoom(factor), ".square"),
        { ariaLabel },
      );
    const controls = [zoomer("+", "Zoom in", 1.5), zoomer("−", "Zoom out", 1 / 1.5)];
    const fitter = button("Fit", () => this.fit());
    const corner = h("div.row", {}, this.#readout, ...controls, fitter);
    this.element = h("div.plan", {}, this.#surface, corner);
    new ResizeObserver(() => (this.#isFitted ? this.fit() : this.#draw())).observe(this.element);
    this.#listen();
  }

  local([x, y]) {
    return [x - this.#origin[0], this.#ySign * (y - this.#origin[1])];
  }

  metres([x, y]) {
    return [x + this.#origin[0], this.#ySign * y + this.#origin[1]];
  }

  /** Moves a group of things whose sizes are in screen pixels. */
  pin(group, [x, y]) {
    group.style.transform = `translate(${x}px, ${y}px) scale(var(--m-per-px))`;
    return group;
  }

  /** `places()` gives what Fit brings into view. Until the user moves the plan, it follows them. */
  frame(places) {
    this.#wanted = places;
    if (this.#isFitted) this.fit();
  }

  fit() {
    const size = this.#size;
    const spans = [0, 1].map((axis) => {
      const values = this.#wanted().map((place) => place[axis]);
      return [Math.min(...values), Math.max(...values)];
    });
    if (!size[0] || !Number.isFinite(spans[0][0])) return;
    const needed = spans.map(([low, high], axis) => (MARGIN * (high - low)) / size[axis]);
    this.#mPerPx = Math.max(...needed, LEAST_M_PER_PX);
    this.#middle = spans.map(([low, high]) => (low + high) / 2);
    this.#isFitted = true;
    this.#draw();
  }

  get #size() {
    return [this.element.clientWidth, this.element.clientHeight];
  }

  #at({ clientX, clientY }) {
    const { x, y, width, height } = this.#surface.getBoundingClientRect();
    const offset = [clientX - x - width / 2, clientY - y - height / 2];
    return offset.map((px, axis) => this.#middle[axis] + px * this.#mPerPx);
  }

  #pan(shiftPx) {
    this.#middle = this.#middle.map((value, axis) => value - shiftPx[axis] * this.#mPerPx);
    this.#isFitted = false;
    this.#draw();
  }

  #zoom(factor, about = this.#middle) {
    const mPerPx = Math.min(Math.max(this.#mPerPx / factor, LEAST_M_PER_PX), MOST_M_PER_PX);
    const share = mPerPx / this.#mPerPx;
    this.#middle = about.map((value, axis) => value + share * (this.#middle[axis] - value));
    this.#mPerPx = mPerPx;
    this.#pan([0, 0]);
  }

  #draw() {
    const [size, scale] = [this.#size, 1 / this.#mPerPx];
    const shift = size.map((side, axis) => side / 2 - this.#middle[axis] * scale);
    this.#world.setAttribute("transform", `translate(${shift}) scale(${scale})`);
    this.#world.style.setProperty("--m-per-px", this.#mPerPx);
    const leastM = GRID_PX * this.#mPerPx;
    const power = 10 ** Math.floor(Math.log10(leastM));
    const stepM = power * [1, 2, 5, 10].find((step) => step * power >= leastM);
    const corners = [[0, 0], size].map((at) =>
      this.metres(at.map((px, i) => (px - shift[i]) / scale)),
    );
    this.#grid.replaceChildren();
    for (const axis of [0, 1]) {
      const [low, high] = corners.map((corner) => corner[axis] / stepM).sort((a, b) => a - b);
      for (let number = Math.ceil(low); number <= high; number++) {
        const valueM = Number((number * stepM).toFixed(2));
        const px = this.local([valueM, valueM])[axis] * scale + shift[axis];
        this.#grid.append(
          svg("path", { d: axis ? `M0 ${px}H${size[0]}` : `M${px} 0V${size[1]}` }),
          svg("text", axis ? { x: 4, y: px - 4 } : { x: px + 4, y: 13 }, `${valueM} m`),
        );
      }
    }
  }

  #listen() {
    const surface = this.#surface;
    const pointers = new Map();
    let travelPx = 0;
    const read = (event) => {
      const [x, y] = this.metres(this.#at(event)).map((value) => value.toFixed(1));
      setText(this.#readout, `x ${x} m, y ${y} m`);
    };
    surface.onpointerdown = (event) => {
      if (event.button !== 0) return;
      surface.setPointerCapture(event.pointerId);
      travelPx = pointers.size ? Infinity : 0;
      pointers.set(event.pointerId, event);
      read(event);
    };
    surface.onpointermove = (event) => {
      const last = pointers.get(event.pointerId);
      if (!last) return read(event);
      pointers.set(event.pointerId, event);
      const shiftPx = [event.clientX - last.clientX, event.clientY - last.clientY];
      travelPx += Math.hypot(...shiftPx);
      const other = [...pointers.values()].find((pointer) => pointer !== event);
      const gap = (from) => Math.hypot(from.clientX - other.clientX, from.clientY - other.clientY);
      if (other) this.#zoom((gap(event) + 1) / (gap(last) + 1), this.#at(other));
      else if (!this.tool) this.#pan(shiftPx);
      else if (travelPx > CLICK_PX) this.tool.drag(shiftPx.map((px) => px * this.#mPerPx));
    };
    surface.onpointerup = (event) => {
      if (pointers.delete(event.pointerId) && travelPx <= CLICK_PX)
        this.tool?.click(this.#at(event));
    };
    surface.onpointercancel = ({ pointerId }) => pointers.delete(pointerId);
    surface.onwheel = (event) => {
      event.preventDefault();
      this.#zoom(2 ** (-event.deltaY / 400), this.#at(event));
    };
    surface.onkeydown = (event) => {
      if (!(event.key in ARROWS)) return;
      event.preventDefault();
      this.#pan(ARROWS[event.key].map((sign) => sign * KEY_STEP_PX));
    };
  }
}
