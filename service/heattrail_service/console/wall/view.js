import { conditionMarks } from "../condition.js";
import { wantRules } from "../connection.js";
import { button, emptyState, h, keyedList, setText } from "../dom.js";
import { recentEvents } from "../events/timeline.js";
import { icon } from "../icons.js";
import { readings } from "../rules/readings.js";
import { openAddStream } from "../source/add.js";
import { on, state } from "../state.js";
import { Still } from "../still.js";
import { plain } from "../wording.js";
import { Poller } from "./poller.js";

const MIN_TILE_PX = 220; // below this the grid scrolls
const TILE_ASPECT = 4 / 3;
const MOST_CHIPS = 4;

export function wallView(signal) {
  const poller = new Poller(signal);
  const grid = h("div.grid");
  const showTiles = keyedList(
    grid,
    ({ id }) => id,
    ({ id }) => tile(id, poller),
  );
  const empty = emptyState(
    "No streams yet",
    h("p", {}, "Add a camera, or drop a recording here."),
    button("Add a camera or recording", openAddStream, ".primary.writes"),
  );
  const arrange = () => grid.style.setProperty("--columns", bestColumns(grid, state.streams.size));
  function update() {
    showTiles([...state.streams.values()]);
    grid.hidden = state.streams.size === 0;
    empty.hidden = !grid.hidden;
    arrange();
  }
  addEventListener("resize", arrange, { signal });
  on("state", update, signal);
  queueMicrotask(update); // once it is in the page, and has a size
  return h("div.split", {}, grid, empty, h("aside", {}, recentEvents("", signal)));
}

/** The number of columns that makes the pictures largest while all are in view. */
function bestColumns({ offsetWidth: width, offsetHeight: height }, count) {
  const pictureWidth = (columns) =>
    Math.min(width / columns, (height / Math.ceil(count / columns)) * TILE_ASPECT);
  let best = 1;
  for (let columns = 2; columns <= Math.min(count, width / MIN_TILE_PX); columns++) {
    if (pictureWidth(columns) >= pictureWidth(best)) best = columns;
  }
  return best;
}

function tile(id, poller) {
  const [canvas, chips, condition] = [h("canvas"), h("div.chips"), conditionMarks()];
  const caption = h("div.caption", {}, h("b", {}, id), condition.badge);
  const marks = [condition.veil, condition.disarmed, caption, chips];
  const element = h("a.tile", { href: `#/streams/${id}` }, canvas, ...marks);
  const showChips = keyedList(chips, ({ name, kind }) => `${kind} ${name}`, chip);
  poller.add(element, new Still(id, canvas));
  function update(stream) {
    const rules = state.rules.get(id) ?? [];
    if (rules.some(({ kind }) => kind === "temperature")) wantRules(id); // no event tells of drift
    condition.update(stream);
    showChips(rules.toSorted((a, b) => !!b.alarm_on - !!a.alarm_on).slice(0, MOST_CHIPS));
    element.classList.toggle(
      "alarmed",
      state.alarms.some((alarm) => alarm.stream === id),
    );
  }
  return { element, update, remove: () => poller.remove(element) };
}

function chip({ name, kind }) {
  const value = h("b");
  const element = h("span.chip", {}, icon(kind), name, value);
  function update(rule) {
    setText(value, rule.problem ? "not watching" : readings(rule).brief);
    element.title = plain(rule.problem ?? "");
    element.classList.toggle("idle", Boolean(rule.problem));
    element.classList.toggle("hot", Boolean(rule.alarm_on));
  }
  return { element, update };
}
