// The header, and the banners that say when the service is gone or unwell.
import { act } from "./actions.js";
import { byId, setText } from "./dom.js";
import { siteTime } from "./events/times.js";
import { openNotifications } from "./notifications.js";
import { every } from "./pace.js";
import { openAddStream } from "./source/add.js";
import { acceptDrops } from "./source/recordings.js";
import { on, state } from "./state.js";
import { plain } from "./wording.js";

const CLOCK_MS = 500;

export function watchShell() {
  byId("add-stream").onclick = openAddStream;
  acceptDrops(openAddStream);
  byId("notifications").onclick = openNotifications;
  byId("sign-out").onclick = () => act("DELETE", "session");
  every(CLOCK_MS, () => setText(byId("clock"), siteTime(Date.now())));
  on("state", update);
}

function update() {
  const { link, session, problems, offlineSince } = state;
  document.body.dataset.link = link;
  document.body.classList.toggle("read-only", session.read_only);
  byId("sign-out").hidden = !session.protected;
  setText(byId("node"), session.read_only ? `${session.node} · view only` : session.node);
  const offline =
    link === "offline" && `Service offline since ${siteTime(offlineSince)}. Reconnecting…`;
  showBanner("offline", offline);
  const isDegraded = link === "online" && problems.length > 0;
  showBanner("degraded", isDegraded && `Degraded: ${plain(problems.join("\n"))}`);
}

function showBanner(id, text) {
  byId(id).hidden = !text;
  setText(byId(id), text || "");
}
