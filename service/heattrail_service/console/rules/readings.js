import { celsius } from "../format.js";
import { crossingArrow } from "../geometry.js";

const WAYS = { "→": "to the right", "←": "to the left", "↑": "upwards", "↓": "downwards" };

/** The stretch of a line by which its directions are shown. */
export function longestEdge(points) {
  const length = ([[ax, ay], [bx, by]]) => Math.hypot(bx - ax, by - ay);
  const edges = points.slice(1).map((end, index) => [points[index], end]);
  return edges.reduce((longest, edge) => (length(edge) > length(longest) ? edge : longest));
}

export const directionArrow = ({ points }, way) => crossingArrow(longestEdge(points), way);

/** A line's own name for its "right" or "left", or else where that leads on the screen. */
export const directionName = (rule, way) => rule[`${way}_name`] || WAYS[directionArrow(rule, way)];

/** A rule's state as `[value, caption]` figures, and `brief` for a tile. */
export function readings(rule) {
  const count = (key) => (rule.counts[key] ?? 0).toLocaleString();
  if (rule.kind === "line") {
    const directions = rule.direction ? [rule.direction] : ["right", "left"];
    const figures = directions.map((way) => [
      `${directionArrow(rule, way)} ${count(way)}`,
      directionName(rule, way),
    ]);
    const brief = (way) => `${rule[`${way}_name`] ?? directionArrow(rule, way)} ${count(way)}`;
    return { figures, brief: directions.map(brief).join("  ") };
  }
  if (rule.kind === "zone") {
    const figures = [
      [`${rule.occupancy ?? "–"}`, "inside"],
      [count("entered"), "entered"],
      [count("left"), "left"],
    ];
    if (rule.dwell_s) figures.push([count("dwell"), "stayed"]);
    return { figures, brief: `${figures[0][0]} inside` };
  }
  const now = rule.temp_c === null ? "– °C" : celsius(rule.temp_c, rule.saturated);
  const figures = [
    [now, "now"],
    [celsius(rule.above_c), "limit"],
    [count("alarm"), rule.counts.alarm === 1 ? "alarm" : "alarms"],
  ];
  return { figures, brief: now };
}
