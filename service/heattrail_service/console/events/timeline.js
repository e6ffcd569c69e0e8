import { button, h, keyedList, setText } from "../dom.js";
import { icon } from "../icons.js";
import { hashFor, hashWithEvent } from "../route.js";
import { on } from "../state.js";
import { plain } from "../wording.js";
import { isWaiting } from "./acknowledging.js";
import { Feed } from "./feed.js";
import { forget, thumbnail } from "./thumbnails.js";
import { siteTime } from "./times.js";
import { headline, isTrouble, NOTABLE } from "./wording.js";

const RECENT = 15;

/** A live list. It can be paged back if `most` events are more than a `page`. */
export function timeline({ filter, page, most, emptyText, signal }) {
  const [list, status] = [h("ul.timeline"), h("p.quiet", {}, "Loading…")];
  const newer = Object.assign(
    button("Back to the newest", () => feed.rewind()),
    { hidden: true },
  );
  const older = Object.assign(
    button("Older events", () => feed.pageBack()),
    { hidden: true },
  );
  const show = keyedList(list, (event) => `${event.run} ${event.event_id}`, row);
  function onChange() {
    show(feed.events);
    newer.hidden = !feed.hasNewer;
    older.hidden = !feed.hasOlder || most === page;
    setText(status, feed.problem || (feed.events.length ? "" : emptyText));
  }
  const feed = new Feed({ filter, page, most, onChange, signal });
  on("state", () => show(feed.events), signal);
  signal.addEventListener("abort", () => show([]));
  return h("div.stack", {}, newer, status, list, older);
}

export function recentEvents(stream, signal) {
  const all = h("a", { href: hashFor("/events", { stream }) }, "See all");
  const options = { page: RECENT, most: RECENT, emptyText: "Nothing has happened yet.", signal };
  return h(
    "section",
    {},
    h("div.bar", {}, h("h2", {}, "Recent events"), all),
    timeline({ filter: { stream, type: NOTABLE }, ...options }),
  );
}

function family({ type, track }) {
  if (type === "rule.ongoing") return track ? "zone" : "temperature";
  return type.split(".")[0];
}

function row(event) {
  const image = event.snapshot ? thumbnail(event.snapshot) : null;
  const [words, time, mark] = [h("b"), h("time", { dateTime: event.timestamp }), h("span.badge")];
  const link = h(
    "a.event",
    { href: hashWithEvent(event.event_id) },
    h("span.thumb", {}, icon(family(event)), image),
    h(
      "span.words",
      {},
      words,
      h("span.quiet", {}, `${event.stream} · `, time, event.stored === false && " · not stored"),
      event.error ? h("span.quiet.cause", {}, plain(event.error)) : null,
      event.alarm ? mark : null,
    ),
  );
  link.dataset.tone = event.alarm ? "bad" : isTrouble(event) ? "warn" : "idle";
  function update() {
    setText(words, headline(event));
    setText(time, siteTime(event.timestamp)); // it gains its date after midnight
    const waits = isWaiting(event);
    setText(mark, waits ? "Alarm, not acknowledged" : "Alarm, acknowledged");
    mark.dataset.tone = waits ? "bad" : "idle";
    if (waits) link.dataset.waiting = event.event_id;
    else delete link.dataset.waiting;
  }
  return { element: h("li", {}, link), update, remove: () => image && forget(image) };
}
