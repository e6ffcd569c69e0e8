import { getJson, query } from "../api.js";
import { h, setText, svg } from "../dom.js";
import { periodFields, periodQuery } from "../events/times.js";
import { every, paced } from "../pace.js";

const AGAIN_MS = 30_000;
const COLOURS = ["#5a2a9c", "#932667", "#c73e4c", "#ed6925", "#fbb61a", "#fcffa4"];
const STEP = 2; // from the time of one colour to that of the next

function duration(seconds) {
  const [size, unit] = seconds < 120 ? [1, "s"] : seconds < 7200 ? [60, "min"] : [3600, "h"];
  return `${Number((seconds / size).toPrecision(2))} ${unit}`;
}

/** The map of where tracks went, and the choice of its period. */
export function trafficPanel(signal) {
  const period = periodFields("None");
  period.show({});
  const [legend, note] = [h("div.legend"), h("p.quiet", { role: "status" })];
  const title = h("h2", {}, "Where tracks went");
  const element = h("section", {}, title, ...period.elements, legend, note);
  let shown = null;

  const load = paced(async () => {
    if (!shown || signal.aborted) return;
    const { id, map } = shown;
    let [cells, cellM, text] = [[], 0, ""];
    try {
      if (period.read().period) {
        const path = `plans/${id}/traffic?${query(periodQuery(period.read()))}`;
        ({ cells, cell_m: cellM } = await getJson(path));
        text = cells.length
          ? `Time spent in each square of ${cellM} m, in every whole hour that the period touches.`
          : "No track was on this plan in that period.";
      }
    } catch ({ message }) {
      text = message;
    }
    setText(note, text);
    paint(map, cells, cellM);
  }, 200);

  function paint(map, cells, cellM) {
    // The scale ends below the busiest squares, or one parked car would make all paths look alike.
    const sorted = cells.map(([, , seconds]) => seconds).sort((a, b) => a - b);
    const topS = sorted[Math.floor(0.95 * sorted.length)];
    const leastS = COLOURS.map((_, level) => topS / STEP ** (COLOURS.length - 1 - level));
    const levels = COLOURS.map(() => []);
    for (const [xM, yM, seconds] of cells) {
      const [x, y] = map.local([xM, yM]).map((value) => value - cellM / 2);
      const level = leastS.findLastIndex((least, index) => index === 0 || seconds >= least);
      levels[level].push(`M${x} ${y}h${cellM}v${cellM}h${-cellM}z`);
    }
    const used = cells.length ? COLOURS : [];
    map.layers.traffic.replaceChildren(
      ...used.map((fill, level) => svg("path", { fill, d: levels[level].join("") })),
    );
    legend.replaceChildren(
      ...used.map((colour, level) => {
        const key = h("span", {}, level ? `${duration(leastS[level])}+` : "less");
        key.style.borderColor = colour;
        return key;
      }),
    );
  }

  element.onchange = () => {
    period.show(period.read());
    load();
  };
  every(AGAIN_MS, () => document.hidden || load(), signal);
  function show(id, map) {
    shown = { id, map };
    load();
  }
  return { element, show };
}
