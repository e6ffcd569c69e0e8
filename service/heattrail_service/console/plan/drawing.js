import { act, form } from "../actions.js";
import { apiUrl, request, upload } from "../api.js";
import { button, field, h, numberInput, setText, svg } from "../dom.js";

const MAX_MIB = 16;
const ADVICE = `A PNG, JPEG or WebP picture of the site, of up to ${MAX_MIB} MiB.`;
const PLACING =
  "Drag the drawing to move it. Click a place on it whose metres you know, and then a second " +
  "whose distance from the first you know.";

const turned = ([x, y], degrees) => {
  const [cos, sin] = [Math.cos, Math.sin].map((wave) => wave((degrees * Math.PI) / 180));
  return [x * cos - y * sin, x * sin + y * cos];
};

/** A drawing as it lies on a map. A spot on it is from its middle, in shares of its width. */
class Sheet {
  #map;
  #image;

  constructor(map, path, { placement, size, version }) {
    this.#map = map;
    this.middle = map.local([placement.x_m, placement.y_m]);
    [this.widthM, this.degrees] = [placement.width_m, placement.rotation_deg];
    this.size = size;
    const [width, height] = size;
    const href = apiUrl(`${path}?version=${version}`);
    this.#image = svg("image", { href, x: -width / 2, y: -height / 2, width, height });
    map.layers.drawing.replaceChildren(this.#image);
    this.draw();
  }

  get placement() {
    const [x, y] = this.#map.metres(this.middle);
    return { x_m: x, y_m: y, width_m: this.widthM, rotation_deg: this.degrees };
  }

  get corners() {
    const y = this.size[1] / this.size[0] / 2;
    return [-0.5, 0.5].flatMap((x) => [this.placeOf([x, y]), this.placeOf([x, -y])]);
  }

  placeOf(spot) {
    return turned(spot, this.degrees).map((share, axis) => this.middle[axis] + share * this.widthM);
  }

  spotAt(place) {
    const shares = place.map((value, axis) => (value - this.middle[axis]) / this.widthM);
    return turned(shares, -this.degrees);
  }

  move(shift) {
    this.middle = this.middle.map((value, axis) => value + shift[axis]);
  }

  draw() {
    const scale = this.widthM / this.size[0];
    const transform = `translate(${this.middle}) rotate(${this.degrees}) scale(${scale})`;
    this.#image.setAttribute("transform", transform);
  }
}

/** Draws a plan's drawing, and lets an operator upload, place and remove it. */
export function drawingPanel(reload) {
  let [map, path, drawing, sheet, placer] = [];
  const picker = h("input", { type: "file", accept: ".png,.jpg,.jpeg,.webp", hidden: true });
  const chooser = button("", () => picker.click());
  const buttons = [button("Place", place), button("Remove", remove, ".danger")];
  const [note, problem] = [h("p.quiet", {}, ADVICE), h("p.problem", { role: "alert" })];
  const overview = h("div.stack", {}, note, h("div.row", {}, chooser, ...buttons), problem, picker);
  const element = h("section.writes", {}, h("h2", {}, "Drawing"), overview);

  picker.onchange = async () => {
    const [file] = picker.files;
    [picker.value, problem.textContent, chooser.disabled] = ["", "", true];
    try {
      if (file.size > MAX_MIB * 2 ** 20) throw new Error(`It is over ${MAX_MIB} MiB. Shrink it.`);
      const onProgress = (share) => setText(note, `Sending… ${Math.round(100 * share)}%`);
      await upload(path, file, { onProgress });
      await reload();
      if (drawing) place();
    } catch ({ message }) {
      problem.textContent = message;
    }
    chooser.disabled = false;
    setText(note, ADVICE);
  };

  async function remove() {
    if (confirm("Remove the drawing?") && (await act("DELETE", path))) reload();
  }

  function place() {
    placer = placingForm(map, sheet, stopPlacing, async () => {
      await request("PUT", `${path}/placement`, sheet.placement);
      await reload();
      stopPlacing();
    });
    overview.hidden = true;
    element.append(placer);
  }

  function stopPlacing() {
    placer?.remove();
    [placer, map.tool, overview.hidden] = [null, null, false];
    map.layers.anchors.replaceChildren();
    map.layers.drawing.replaceChildren();
    sheet = drawing && new Sheet(map, path, drawing);
  }

  /** While it is being placed, the drawing stays as the operator has it. */
  function show(plan, newMap) {
    const isPlacing = placer && newMap === map;
    [map, path, drawing] = [newMap, `plans/${plan.id}/drawing`, plan.drawing];
    setText(chooser, drawing ? "Replace" : "Upload a drawing");
    for (const one of buttons) one.hidden = !drawing;
    if (!isPlacing) stopPlacing();
  }
  return { element, show, corners: () => sheet?.corners ?? [] };
}

/** The drawing grows and turns about its first mark, which is its middle until one is clicked. */
function placingForm(map, sheet, cancel, save) {
  let marks = [];
  const anchor = () => marks[0] ?? [0, 0];
  const span = () =>
    marks[1] ? Math.hypot(marks[1][0] - marks[0][0], marks[1][1] - marks[0][1]) : 1;
  const [x, y] = [0, 1].map(() => numberInput({ required: true }));
  const length = numberInput({ required: true, min: 0.1 });
  const turn = numberInput({ required: true, min: -360, max: 360 });
  const fields = [x, y, length, turn].map((input) => field("", input));

  function draw() {
    sheet.draw();
    const pins = marks.map((spot, index) => {
      const pin = svg("g", {}, svg("circle", { r: 5 }), svg("text", { x: 9, y: 4 }, index + 1));
      return map.pin(pin, sheet.placeOf(spot));
    });
    map.layers.anchors.replaceChildren(...pins);
  }

  function fill() {
    const values = [...map.metres(sheet.placeOf(anchor())), sheet.widthM * span(), sheet.degrees];
    const name = marks.length ? "mark 1" : "its middle";
    const size = marks[1] ? "From mark 1 to 2 (m)" : "Its width (m)";
    [`x of ${name} (m)`, `y of ${name} (m)`, size, "Turn, clockwise (°)"].forEach((text, index) => {
      setText(fields[index].firstChild, text);
      fields[index].lastChild.value = Number(values[index].toFixed(2));
    });
    draw();
  }

  map.tool = {
    drag(shift) {
      sheet.move(shift);
      fill();
    },
    click(place) {
      const spot = sheet.spotAt(place);
      marks = marks.length === 1 && `${spot}` !== `${marks[0]}` ? [marks[0], spot] : [spot];
      fill();
    },
  };
  const element = form(
    save,
    h("p.quiet", {}, PLACING),
    h("div.pairs", {}, ...fields),
    h("div.row", {}, h("button.primary", {}, "Save"), button("Cancel", cancel)),
  );
  element.oninput = () => {
    if ([x, y, length, turn].some(({ validity }) => !validity.valid)) return;
    [sheet.widthM, sheet.degrees] = [length.valueAsNumber / span(), turn.valueAsNumber];
    const [wanted, now] = [map.local([x.valueAsNumber, y.valueAsNumber]), sheet.placeOf(anchor())];
    sheet.move(wanted.map((value, axis) => value - now[axis]));
    draw();
  };
  fill();
  return element;
}
