import { h, svg } from "../dom.js";
import { CLICK_PX, crossing, rectangle } from "../geometry.js";
import { Handles } from "./handles.js";
import { directionName, longestEdge } from "./readings.js";

const ARROW_SHARE = 0.05; // of the picture's width
const REACH_PX = 16; // on the screen: a finger this near to a line takes hold of it

const minus = ([ax, ay], [bx, by]) => [ax - bx, ay - by];
const dot = ([ax, ay], [bx, by]) => ax * bx + ay * by;
const course = (points) => minus(points.at(-1), points[0]);

/** The picture's tool while a rule is drawn: its outline, and a handle on each point. */
export class Shape {
  onChange = () => {};
  ways = {}; // a line's `direction` and names, as in a rule
  #picture;
  #kind;
  #handles;
  #course = null;
  #outline;
  #arrows = svg("g");
  #feet = svg("path", { class: "feet" });
  #names = h("div.way-names");
  #drag = null; // { from, before, isHeld, hasMoved }

  constructor(picture, { kind, points = [], size }) {
    [this.#picture, this.#kind] = [picture, kind];
    this.#outline = svg(kind === "line" ? "polyline" : "polygon", { class: "rule" });
    this.#handles = new Handles(picture, () => this.draw());
    this.#place(points, size ?? undefined);
    if (kind === "line" && points.length) this.#course = course(this.points);
    picture.marks.replaceChildren(this.#outline, this.#arrows, this.#feet);
    picture.frame.append(this.#names);
  }

  /** Whichever way a saved line is drawn again, its directions keep their sides. */
  get points() {
    const points = this.#handles.places;
    const isReversed = this.#course && points.length > 1 && dot(course(points), this.#course) < 0;
    return isReversed ? points.reverse() : points;
  }

  get size() {
    return this.#handles.size;
  }

  get isComplete() {
    return this.points.length >= (this.#kind === "line" ? 2 : 3);
  }

  /** A drag moves what it starts on. Elsewhere it draws a line, or a first rectangle. */
  down(from) {
    this.#drag = { from, before: this.points, isHeld: this.#isUnder(from), hasMoved: false };
  }

  move(point) {
    const drag = this.#drag;
    this.#picture.frame.classList.toggle("movable", drag ? drag.isHeld : this.#isUnder(point));
    if (!drag) return;
    drag.hasMoved ||= this.#picture.screenDistance(drag.from, point) >= 2 * CLICK_PX;
    if (!drag.hasMoved) return;
    this.#place(this.#dragged(drag, point));
    this.draw();
  }

  up(point) {
    this.move(point);
    if (this.#drag?.hasMoved === false) this.press(point);
    this.#drag = null;
  }

  /** A new point follows the chosen one. */
  press(point) {
    if (this.#kind === "line" && this.isComplete) return;
    this.#handles.add(point, this.#handles.points.indexOf(this.#handles.chosen) + 1);
  }

  cancel() {
    if (this.#drag?.hasMoved) this.#place(this.#drag.before);
    this.#drag = null;
    this.draw();
  }

  removePoint() {
    this.#handles.remove();
  }

  /** Marks the point of each track that a line or zone goes by. */
  showFeet({ tracks = [] } = {}) {
    const dots = tracks.map(({ box }) => `M${box.x + box.w / 2} ${box.y + box.h}h0`);
    this.#feet.setAttribute("d", dots.join(""));
  }

  draw() {
    this.#outline.setAttribute("points", this.points);
    this.#arrows.replaceChildren();
    this.#names.replaceChildren();
    if (this.#kind === "line" && this.isComplete) {
      for (const way of this.ways.direction ? [this.ways.direction] : ["right", "left"]) {
        this.#drawWay(way);
      }
    }
    this.#handles.draw();
    this.onChange();
  }

  erase() {
    this.#handles.erase();
    this.#names.remove();
    this.#picture.frame.classList.remove("movable");
    this.#picture.marks.replaceChildren();
  }

  #place(points, size) {
    this.#handles.set(
      points.map((at) => ({ at })),
      size,
    );
  }

  #isUnder(point) {
    if (!this.isComplete) return false;
    const [x, y] = point;
    if (this.#kind !== "line" && this.#outline.isPointInFill(new DOMPoint(x, y))) return true;
    const corners = this.#kind === "line" ? this.points : [...this.points, this.points[0]];
    return corners.slice(1).some((end, index) => {
      const [start, edge] = [corners[index], minus(end, corners[index])];
      const along = Math.min(Math.max(dot(minus(point, start), edge) / dot(edge, edge), 0), 1);
      const nearest = start.map((value, axis) => value + along * edge[axis]);
      return this.#picture.screenDistance(nearest, point) <= REACH_PX;
    });
  }

  #dragged({ from, before, isHeld }, to) {
    if (isHeld) {
      // It stops at the picture's edge, where its handles would go out of reach.
      const shift = minus(to, from).map((wanted, axis) => {
        const values = before.map((point) => point[axis]);
        const least = Math.min(-Math.min(...values), 0);
        const most = Math.max(this.size[axis] - Math.max(...values), 0);
        return Math.min(Math.max(wanted, least), most);
      });
      return before.map(([x, y]) => [x + shift[0], y + shift[1]]);
    }
    if (this.#kind === "line") return [from, to];
    return before.length ? before : rectangle(from, to);
  }

  #drawWay(way) {
    const edge = longestEdge(this.points);
    const [x, y] = [0, 1].map((axis) => (edge[0][axis] + edge[1][axis]) / 2);
    const unit = crossing(edge, way);
    const [dx, dy] = unit.map((part) => part * ARROW_SHARE * this.size[0]);
    const transform = `matrix(${[dx, dy, -dy, dx, x, y]})`;
    this.#arrows.append(svg("path", { d: "M0 0H1M.7 -.25L1 0L.7 .25", transform }));
    const name = h("span", {}, directionName({ ...this.ways, points: edge }, way));
    name.style.translate = unit.map((part) => `${60 * part - 50}%`).join(" "); // beyond the tip
    this.#picture.place(name, [x + dx, y + dy]);
    this.#names.append(name);
  }
}
