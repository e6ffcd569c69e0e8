// The service keeps the unacknowledged alarms, so every console shows and sounds the same ones.
import { button, byId, h, setText } from "./dom.js";
import { acknowledge, GLANCE_MS, waitingCount } from "./events/acknowledging.js";
import { siteTime } from "./events/times.js";
import { headline } from "./events/wording.js";
import { hashFor, hashWithEvent } from "./route.js";
import { Siren } from "./siren.js";
import { on, state } from "./state.js";

export function watchAlarms() {
  const siren = new Siren((isBlocked) => (byId("sound").hidden = !isBlocked));
  const [what, where] = [h("strong"), h("span")];
  let shownId, seenId; // they differ just after another alarm has taken the banner
  const list = button("", () => (location.hash = hashFor("/events", { type: "waiting" })));
  byId("alarm").append(
    h("p", {}, what, where),
    list,
    button("Show", () => (location.hash = hashWithEvent(shownId))),
    button("Acknowledge", () => acknowledge([seenId]), ".writes"),
  );

  on("state", () => {
    const alarms = state.link === "locked" ? [] : state.alarms;
    const [newest] = alarms;
    siren.sound(alarms.length > 0);
    byId("alarm").hidden = !newest;
    document.title = newest ? `ALARM · ${newest.stream} · heattrail` : "heattrail";
    if (shownId === undefined) seenId = newest?.event_id;
    shownId = newest?.event_id;
    if (!newest) return;
    setTimeout(() => (seenId = newest.event_id), GLANCE_MS);
    list.hidden = alarms.length === 1;
    setText(list, `List all ${waitingCount()}`);
    setText(what, `Alarm: ${headline(newest)}`);
    setText(where, `${newest.stream} · ${siteTime(newest.timestamp)}`);
  });
}
