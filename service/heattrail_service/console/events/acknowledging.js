// An alarm is acknowledged only if it was on the screen long enough to be seen.
import { act } from "../actions.js";
import { button, h, setText } from "../dom.js";
import { every } from "../pace.js";
import { state } from "../state.js";

export const GLANCE_MS = 600;
const MOST_LISTED = 100; // by GET /alarms
const FLOOD = 20; // too many to acknowledge by the screenful, of which a phone's is two or three

export const isWaiting = ({ alarm, event_id: id }) =>
  Boolean(alarm) && !state.acknowledged.some(([first, last]) => first <= id && id <= last);

export const acknowledge = (ids) => act("POST", "alarms/acknowledge", { event_ids: ids });

export const waitingCount = ({ length } = state.alarms) =>
  `${length}${length === MOST_LISTED ? "+" : ""}`;

/** For the rows of a timeline in `parent` that nothing covers, and that are not scrolled away. */
export function acknowledgeBar(parent, signal) {
  const summary = h("p");
  const onScreen = button("", () => acknowledge(look()), ".primary.writes");
  const all = button("Dismiss all…", dismissAll, ".writes");
  const element = h("div.bar.waiting", { hidden: true }, summary, all, onScreen);
  let sinceMs = new Map();

  function look() {
    const rows = [...parent.querySelectorAll("[data-waiting]")].filter(isUncovered);
    const ids = rows.map((row) => Number(row.dataset.waiting));
    const nowMs = performance.now();
    sinceMs = new Map(ids.map((id) => [id, sinceMs.get(id) ?? nowMs]));
    const seen = ids.filter((id) => nowMs - sinceMs.get(id) >= GLANCE_MS);
    element.hidden = state.alarms.length === 0;
    all.hidden = state.alarms.length < FLOOD;
    onScreen.disabled = seen.length === 0;
    setText(onScreen, `Acknowledge ${seen.length} on screen`);
    setText(
      summary,
      `${waitingCount()} ${state.alarms.length === 1 ? "alarm waits" : "alarms wait"}`,
    );
    return seen;
  }
  every(GLANCE_MS / 3, look, signal);
  return element;
}

function isUncovered(row) {
  const { x, top, bottom } = row.querySelector(".words").getBoundingClientRect();
  return [top + 4, bottom - 4].every((y) => row.contains(document.elementFromPoint(x + 12, y)));
}

/** After a flood, there must be a way to silence the siren. */
function dismissAll() {
  const body = { up_to: state.alarms[0].event_id };
  if (confirm("Acknowledge every alarm so far, also those that nobody has seen?"))
    act("POST", "alarms/acknowledge", body);
}
