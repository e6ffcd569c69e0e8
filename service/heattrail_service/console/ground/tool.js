import { svg } from "../dom.js";
import { CLICK_PX } from "../geometry.js";
import { Handles } from "../rules/handles.js";

// A person of height 1, whose feet are at the origin and whose head is at y = 1.
const PERSON =
  "M0 1a.065 .065 0 010 -.13a.065 .065 0 010 .13zM-.11 .85H.11L.15 .47H.11L.09 .72V0H.02" +
  "L0 .45L-.02 0H-.09V.72L-.11 .47H-.15z";

/** The picture's tool during a calibration: its points, and a grid and a figure to check it by. */
export class GroundTool {
  onChange = () => {};
  #takesPoints = false;
  #picture;
  #figure;
  #downAt = null;

  constructor(picture) {
    this.#picture = picture;
    this.#figure = new Handles(picture, () => this.draw());
    this.#figure.layer.classList.add("figure");
    this.handles = new Handles(picture, () => this.draw());
    this.handles.layer.classList.add("numbered");
    this.show(null);
  }

  /** Otherwise a click moves the figure. */
  set takesPoints(isOn) {
    this.#takesPoints = isOn;
    this.handles.layer.hidden = !isOn;
  }

  get feet() {
    return this.#figure.places[0];
  }

  down(point) {
    this.#downAt = point;
  }

  move() {}

  up(point) {
    const isClick =
      this.#downAt && this.#picture.screenDistance(this.#downAt, point) < 2 * CLICK_PX;
    if (isClick) this.press(point);
    this.cancel();
  }

  press(at) {
    if (this.#takesPoints) this.handles.add(at);
    else this.#figure.points[0].at = at;
    this.draw();
  }

  cancel() {
    this.#downAt = null;
  }

  draw() {
    const [width, height] = this.handles.size;
    this.#figure.points[0] ??= { at: [width / 2, 0.8 * height], name: "The figure’s feet" };
    this.#figure.draw();
    this.handles.draw();
    this.onChange();
  }

  /** `preview` is the service's answer for a figure at `feet`, or null. */
  show(preview, feet) {
    const { grid, person } = preview ?? {};
    const lines = (kind) => {
      const segments = grid[kind].map(([ax, ay, bx, by]) => `M${ax} ${ay}L${bx} ${by}`);
      return svg("path", { class: `grid-${kind}`, d: segments.join("") });
    };
    this.#picture.marks.replaceChildren(...(grid ? ["minor", "major"].map(lines) : []));
    this.#figure.layer.hidden = !grid;
    if (person) {
      const [dx, dy] = person.head_px.map((value, axis) => value - feet[axis]);
      const transform = `matrix(${[-dy, dx, dx, dy, ...feet]})`;
      this.#picture.marks.append(svg("path", { class: "person", d: PERSON, transform }));
    }
  }

  erase() {
    this.onChange = () => {};
    this.handles.erase();
    this.#figure.erase();
    this.#picture.marks.replaceChildren();
  }
}
