import { act } from "../actions.js";
import { getJson, query } from "../api.js";
import { button, field, h, select, setText } from "../dom.js";
import { periodFields, periodQuery, siteTime } from "../events/times.js";
import { paced } from "../pace.js";
import { currentRoute, hashFor } from "../route.js";
import { directionName } from "../rules/readings.js";
import { on, state } from "../state.js";
import { chartAndTable } from "./chart.js";

const REST_MS = 500;
const NO_RULES = "There is nothing to count yet. Open a stream, and draw a line or a zone on it.";
const UNITS = [
  ["", "Automatic"],
  ["hour", "Hours"],
  ["day", "Days"],
];

/** One rule's counts for a period. The choices live in the hash. */
export function countsView(signal) {
  const [choice, period, unit] = [select([]), periodFields(), select(UNITS)];
  const filters = h(
    "div.filters",
    {},
    field("Rule", choice),
    ...period.elements,
    field("Bars", unit),
  );
  const [status, results] = [h("p.quiet", { role: "status" }), h("div.stack")];
  let [offered, drawn] = ["", ""];

  filters.onchange = () => {
    const [stream, rule] = choice.value.split("/");
    location.hash = hashFor("/counts", { stream, rule, ...period.read(), by: unit.value });
  };

  /** The route's, with the first rule and today where it names none. */
  function chosen() {
    const parameters = { period: "today", ...currentRoute().parameters };
    const rules = [...state.streams.values()].flatMap(({ id, rules }) =>
      rules.map((rule) => ({ ...rule, stream: id })),
    );
    const rule = rules.find(
      ({ stream, name }) =>
        (parameters.stream ?? stream) === stream && (parameters.rule ?? name) === name,
    );
    return { parameters, rules, rule };
  }

  const load = paced(async () => {
    if (signal.aborted) return;
    const { parameters, rules, rule } = chosen();
    if (offered !== `${rules.map(keyOf)}`) showChoices();
    try {
      if (!rule) throw new Error(rules.length ? "That rule is gone. Choose another." : NO_RULES);
      const path = `streams/${rule.stream}/rules/${rule.name}/counts`;
      const counts = await getJson(
        `${path}?${query({ ...periodQuery(parameters), by: parameters.by })}`,
      );
      if (drawn !== (drawn = JSON.stringify([rule, { ...counts, since: 0, until: 0 }])))
        results.replaceChildren(...describe(counts, rule, path, parameters));
      setText(status, "");
    } catch ({ message }) {
      results.replaceChildren();
      drawn = "";
      setText(status, message);
    }
  }, REST_MS);

  function showChoices() {
    const { parameters, rules, rule } = chosen();
    offered = `${rules.map(keyOf)}`;
    choice.replaceChildren(
      ...rules.map((one) => new Option(`${one.stream} · ${one.name}`, keyOf(one))),
    );
    choice.value = rule ? keyOf(rule) : "";
    period.show(parameters);
    unit.value = parameters.by ?? "";
    filters.hidden = rules.length === 0;
  }

  function follow() {
    if (currentRoute().path !== "/counts") return;
    showChoices();
    drawn = "";
    load();
  }
  addEventListener("hashchange", follow, { signal });
  on("state", load, signal);
  follow();
  return h("div.events.counts", {}, filters, h("div.results", {}, status, results));
}

const keyOf = ({ stream, name }) => `${stream}/${name}`;

/** `[word, label]` for each of the rule's counts that is worth showing. */
function seriesOf(rule, { counts, running }) {
  if (rule.kind === "temperature") return [["alarm", "too hot"]];
  const unlessNone = (word, isWanted) => isWanted || counts[word] > 0 || running[word] > 0;
  if (rule.kind === "line") {
    const ways = ["right", "left"].filter((way) =>
      unlessNone(way, (rule.direction ?? way) === way),
    );
    return ways.map((way) => [way, directionName(rule, way)]);
  }
  const stays = unlessNone("dwell", rule.dwell_s) ? [["dwell", "stayed"]] : [];
  return [["entered", "entered"], ["left", "left"], ...stays];
}

function describe(reply, rule, path, { period, since, until }) {
  const series = seriesOf(rule, reply);
  const figures = series.map(([word, label]) =>
    h("li", {}, h("b", {}, reply.counts[word].toLocaleString()), label),
  );
  const range = { period: since || until || period !== "range" ? period : "today", since, until };
  const events = hashFor("/events", { stream: rule.stream, rule: rule.name, ...range });
  const missing =
    reply.missing > 0 &&
    `Up to ${reply.missing.toLocaleString()} more may belong here: those events are no longer ` +
      "stored, and their exact times are not known.";
  const start = reply.running_since ? siteTime(reply.running_since) : "the rule was made";
  const running = series.map(([word, label]) => `${reply.running[word].toLocaleString()} ${label}`);
  function reset() {
    if (confirm(`Set the counter of ${rule.name} to 0? Its events and this chart stay.`))
      act("POST", `${path}/reset`);
  }
  const [chart, table] = chartAndTable(reply, series);
  return [
    h("div.bar", {}, h("ul.totals", {}, ...figures), h("a", { href: events }, "See the events")),
    h("p.idle", {}, missing),
    chart,
    h(
      "div.bar.counter",
      {},
      h("p", {}, h("span.quiet", {}, `The counter, since ${start}: `), running.join(", ")),
      button("Reset", reset, ".writes"),
    ),
    table,
    h(
      "p.quiet",
      {},
      `Times are the site's${state.session.timezone ? ` (${state.session.timezone})` : ""}.`,
    ),
  ];
}
