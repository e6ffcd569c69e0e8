import { apiUrl, getJson, query } from "../api.js";
import { field, h, select } from "../dom.js";
import { currentRoute, hashFor } from "../route.js";
import { state } from "../state.js";
import { acknowledgeBar } from "./acknowledging.js";
import { eventFilter, KINDS } from "./filter.js";
import { timeline } from "./timeline.js";
import { periodFields } from "./times.js";

const PAGE = 48;
const MOST = 5 * PAGE;

/** The filters live in the hash. Times there are the site's, so a link means the same to all. */
export function eventsView(signal) {
  const [stream, type, rule] = [select([]), select(KINDS), select([])];
  const period = periodFields("Any time");
  const csv = h("a.button", { download: "events.csv" }, "Export CSV");
  const filters = h(
    "div.filters",
    {},
    field("Stream", stream),
    field("Type", type),
    field("Rule", rule),
    ...period.elements,
    csv,
  );
  const results = h("div.results");
  let shown = { search: null, life: new AbortController() };
  let storedNames = {}; // events outlive their stream and rule

  filters.onchange = () => {
    const chosen = { stream: stream.value, type: type.value, rule: rule.value };
    location.hash = hashFor("/events", { ...chosen, ...period.read() });
  };

  function offerNames() {
    const { parameters } = currentRoute();
    const isChosen = (id) => (parameters.stream ?? id) === id;
    const present = [...state.streams.values()].filter(({ id }) => isChosen(id));
    const rules = present.flatMap(({ rules }) => rules.map(({ name }) => name));
    const past = Object.entries(storedNames).flatMap(([id, names]) => (isChosen(id) ? names : []));
    offer(
      stream,
      "All streams",
      [...state.streams.keys()],
      Object.keys(storedNames),
      parameters.stream,
    );
    offer(rule, "All rules", rules, past, parameters.rule);
  }

  function follow() {
    const { path, parameters } = currentRoute();
    if (path !== "/events" || query(parameters) === shown.search) return;
    shown.life.abort();
    shown = { search: query(parameters), life: new AbortController() };
    offerNames();
    type.value = parameters.type ?? "";
    period.show(parameters);
    const filter = eventFilter(parameters);
    csv.href = apiUrl(`events.csv?${query(filter)}`);
    const emptyText = `No ${filter.waiting ? "alarms wait" : "events match"}. New ones appear here as they happen.`;
    results.classList.toggle("gallery", !filter.waiting); // rows show more at once
    results.replaceChildren(
      timeline({ filter, page: PAGE, most: MOST, emptyText, signal: shown.life.signal }),
    );
  }
  addEventListener("hashchange", follow, { signal });
  signal.addEventListener("abort", () => shown.life.abort());
  follow();
  getJson("events/names").then(
    (names) => {
      storedNames = names;
      offerNames();
    },
    () => {}, // the timeline says why
  );
  return h("div.events", {}, filters, results, acknowledgeBar(results, signal));
}

function offer(control, allLabel, present, past, chosen = "") {
  const options = [...new Set(["", ...present, ...past, chosen])].map((name) => {
    const label = present.includes(name) ? name : `${name} (deleted)`;
    return new Option(name ? label : allLabel, name);
  });
  control.replaceChildren(...options);
  control.value = chosen;
}
