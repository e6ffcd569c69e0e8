import { watchAlarms } from "./alarms.js";
import { connect } from "./connection.js";
import { countsView } from "./counts/view.js";
import { byId, emptyState, h } from "./dom.js";
import { showEvent } from "./events/dialog.js";
import { eventsView } from "./events/view.js";
import { planView } from "./plan/view.js";
import { currentRoute } from "./route.js";
import { watchShell } from "./shell.js";
import { signInView } from "./sign-in.js";
import { on, state } from "./state.js";
import { keepHistory } from "./stream/history.js";
import { streamView } from "./stream/view.js";
import { wallView } from "./wall/view.js";

let shown = { key: null, life: new AbortController() };

/** A key that names the view, and a function that builds it and stops it at a signal. */
function chooseView(path) {
  if (state.link === "locked") return ["sign-in", signInView];
  if (path === "/events") return [path, eventsView];
  if (path === "/counts") return [path, countsView];
  if (path === "/plan") return [path, planView];
  const id = path.match(/^\/streams\/(.+)$/)?.[1];
  if (id === undefined) return ["/", wallView];
  if (state.streams.has(id)) return [path, (signal) => streamView(id, signal)];
  const back = h("a", { href: "#/" }, "See all streams");
  return ["missing", () => emptyState("There is no such stream", back)];
}

function render() {
  const { path, event } = currentRoute();
  const isKnown = state.link === "online" || state.link === "locked";
  if (!isKnown && shown.key === null) return;
  const [key, build] = chooseView(path);
  if (key !== shown.key) {
    shown.life.abort();
    shown = { key, life: new AbortController() };
    byId("view").replaceChildren(build(shown.life.signal));
    byId("view").querySelector("[autofocus]")?.focus();
  }
  const links = [...document.querySelectorAll("header nav a")];
  const current = links.find(({ hash }) => hash === `#${key}`) ?? links[0];
  for (const link of links) link.ariaCurrent = link === current ? "page" : null;
  showEvent(state.link === "locked" ? undefined : event);
}

watchShell();
watchAlarms();
keepHistory();
on("state", render);
addEventListener("hashchange", render);
connect();
