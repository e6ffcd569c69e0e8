import { h, keyedList } from "../dom.js";
import { CLICK_PX } from "../geometry.js";

/** Points on the picture that a pointer or the arrow keys move. Each is an object with `at`. */
export class Handles {
  points = [];
  chosen = null; // the blue one
  #picture;
  #onChange;
  layer = h("div.handles");
  #show = keyedList(
    this.layer,
    (point) => point,
    (point) => this.#handle(point),
  );

  constructor(picture, onChange) {
    [this.#picture, this.#onChange] = [picture, onChange];
    picture.frame.append(this.layer);
  }

  /** To a tenth of a pixel. */
  get places() {
    return this.points.map(({ at }) => at.map((value) => Math.round(value * 10) / 10));
  }

  get size() {
    return [this.#picture.size.width, this.#picture.size.height];
  }

  /** `size` is that of the picture that they refer to. */
  set(points, size = this.size) {
    const scaled = (at) => at.map((value, axis) => (value * this.size[axis]) / size[axis]);
    this.points = points.map((point) => ({ ...point, at: scaled(point.at) }));
    this.chosen = this.points.at(-1);
  }

  /** Returns the new point, or null if there is one at that place. */
  add(at, index = this.points.length) {
    if (this.points.some((point) => this.#picture.screenDistance(point.at, at) < CLICK_PX)) {
      return null;
    }
    this.points.splice(index, 0, (this.chosen = { at }));
    this.#onChange();
    return this.chosen;
  }

  remove(point = this.chosen) {
    const index = this.points.indexOf(point);
    if (index < 0) return;
    this.points.splice(index, 1);
    this.chosen = this.points.at(index - 1);
    this.#onChange();
  }

  draw() {
    this.#show(this.points);
  }

  erase() {
    this.layer.remove();
  }

  #handle(point) {
    const element = h("button.handle", { type: "button" });
    let grip = null; // from the pointer to the point, so that a touch alone does not move it
    const moveTo = (at) => {
      point.at = at ?? point.at;
      this.chosen = point;
      this.#onChange();
    };
    element.onfocus = () => moveTo(null);
    element.onpointerdown = (event) => {
      const { x, y, width, height } = element.getBoundingClientRect();
      grip = [x + width / 2 - event.clientX, y + height / 2 - event.clientY];
      element.setPointerCapture(event.pointerId);
      moveTo(null);
    };
    element.onpointermove = ({ pointerId, clientX, clientY }) => {
      if (!element.hasPointerCapture(pointerId)) return;
      moveTo(this.#picture.pointAt({ clientX: clientX + grip[0], clientY: clientY + grip[1] }));
    };
    element.onkeydown = (event) => {
      if (["Delete", "Backspace"].includes(event.key)) {
        this.#picture.focus();
        this.remove(point);
      } else {
        moveTo(this.#picture.nudged(point.at, event));
      }
    };
    const update = () => {
      const number = (element.dataset.number = this.points.indexOf(point) + 1);
      this.#picture.place(element, point.at);
      const name = point.name ?? `Point ${number}`;
      element.ariaLabel = `${name} at ${point.at.map(Math.round).join(", ")}`;
      element.ariaInvalid = point.isRefused ? "true" : null;
      element.classList.toggle("chosen", point === this.chosen);
    };
    return { element, update };
  }
}
