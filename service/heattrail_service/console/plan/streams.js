import { conditionMarks } from "../condition.js";
import { h, keyedList, setText, svg } from "../dom.js";
import { trackName } from "../format.js";
import { state } from "../state.js";

const COLOURS = ["#46d2ff", "#4fe07a", "#d79bff", "#ff8fb3", "#f2e85c", "#8fa8ff"];
const TRAIL_S = 5;
const UNSEEN_S = 1; // a track stays where it was last seen for this long

/** A stream on a plan: `shape` has its view, rules and live tracks, and `row` its name and state. */
export function streamOnPlan(map, { id, camera, field_of_view: view, rules }, index) {
  const outline = (tag, kind, places) =>
    svg(tag, { class: kind, points: places.map((place) => map.local(place)) });
  const label = (text, place, ...marks) =>
    map.pin(svg("g", {}, ...marks, svg("text", { x: 9, y: 4 }, text)), map.local(place));
  const ruleShapes = rules
    .filter(({ points }) => points.length)
    .map(({ name, kind, points }) => {
      const distance = ([x, y]) => Math.hypot(x - camera[0], y - camera[1]);
      const nearest = points.reduce((a, b) => (distance(b) < distance(a) ? b : a));
      const shape = outline(kind === "line" ? "polyline" : "polygon", "outline", points);
      return [name, svg("g", { class: "rule" }, shape, label(name, nearest))];
    });
  const tracks = svg("g");
  const shape = svg(
    "g",
    { "data-stream": id },
    outline("polygon", "view", view),
    ...ruleShapes.map(([, rule]) => rule),
    label(id, camera, svg("rect", { x: -5, y: -5, width: 10, height: 10 })),
    tracks,
  );
  const { badge, veil, update: updateCondition } = conditionMarks();
  const link = h("a", { href: `#/streams/${id}` }, id);
  const disarmed = h("span.idle", {}, "Disarmed");
  const row = h("li.bar", {}, h("span.swatch"), link, disarmed, badge);
  row.style.color = shape.style.color = COLOURS[index % COLOURS.length];
  const showTracks = keyedList(
    tracks,
    (track) => track.id,
    (track) => trackMark(map, track),
  );

  function update() {
    const [stream, latest] = [state.streams.get(id), state.latest.get(id)];
    if (!stream) return;
    updateCondition(stream);
    disarmed.hidden = stream.armed;
    const isTrusted = veil.hidden;
    shape.classList.toggle("unwatched", !isTrusted);
    const live = isTrusted && latest ? latest.tracks : [];
    showTracks(live.map((track) => ({ ...track, timeS: latest.time_s })));
    for (const [name, rule] of ruleShapes) {
      const isAlarmed = state.alarms.some((alarm) => alarm.stream === id && alarm.rule === name);
      rule.classList.toggle("alarmed", isAlarmed);
    }
  }
  return { shape, row, update };
}

function trackMark(map, { id }) {
  const [title, trail] = [svg("title"), svg("polyline", { class: "trail" })];
  const dot = svg("g", {}, title, svg("circle", { r: 5 }), svg("text", { x: 7, y: 4 }, id));
  const element = svg("g", { class: "track" }, trail, dot);
  let path = [];
  function update(track) {
    const { x_m: x, y_m: y, speed_m_s: speed, timeS } = track;
    path = path.filter((step) => step.timeS <= timeS && timeS - step.timeS < TRAIL_S);
    if (x !== null) {
      if (path.at(-1)?.timeS !== timeS) path.push({ at: map.local([x, y]), timeS });
      setText(title, trackName(track) + (speed === null ? "" : `, ${speed.toFixed(1)} m/s`));
    }
    const last = path.at(-1);
    const isPlaced = last && timeS - last.timeS <= UNSEEN_S;
    element.style.display = isPlaced ? "" : "none";
    if (!isPlaced) return;
    trail.setAttribute("points", `${path.map(({ at }) => at)}`);
    map.pin(dot, last.at);
  }
  return { element, update };
}
