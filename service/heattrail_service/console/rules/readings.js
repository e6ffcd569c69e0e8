import { celsius } from "../format.js";
import { crossingArrow } from "../geometry.js";

/** A rule's state as `[value, caption]` figures, and `brief` for a tile. */
export function readings(rule) {
  const count = (key) => (rule.counts[key] ?? 0).toLocaleString();
  if (rule.kind === "line") {
    const directions = rule.direction ? [rule.direction] : ["right", "left"];
    const figures = directions.map((way) => [
      `${crossingArrow(rule.points, way)} ${count(way)}`,
      way,
    ]);
    return { figures, brief: figures.map(([value]) => value).join("  ") };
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
