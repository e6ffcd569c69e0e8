import { button, h, keyedList, setText } from "../dom.js";
import { icon, iconButton } from "../icons.js";
import { hashFor } from "../route.js";
import { on, state } from "../state.js";
import { plain } from "../wording.js";
import { editOnPicture } from "./editing.js";
import { ruleForm } from "./form.js";
import { readings } from "./readings.js";
import { Shape } from "./shape.js";

const KINDS = { line: "Line", zone: "Zone", temperature: "Temperature" };

/** A stream's rules with their figures. */
export function rulePanel(id, picture, signal) {
  const list = h("ul.cards", { id: "rules" });
  const adders = Object.entries(KINDS).map(([kind, label]) => {
    const adder = button(label, () => edit({ kind }));
    adder.prepend(icon(kind));
    return Object.assign(adder, { ariaLabel: `New ${kind} rule`, name: kind });
  });
  const hint = h(
    "p.quiet",
    {},
    "A line counts crossings, a zone tells who is inside, and a temperature rule raises an alarm.",
  );
  const adderRow = h("div.row.adders.writes", {}, ...adders);
  const element = h("section", {}, h("h2", {}, "Rules"), hint, list, adderRow);
  const show = keyedList(
    list,
    ({ name, kind }) => `${kind} ${name}`,
    (rule) => row(id, rule, edit),
  );

  function edit(rule) {
    editOnPicture(picture, element, signal, (close, whileOpen) => {
      const shape = new Shape(picture, picture.still.shown ? rule : { kind: rule.kind });
      if (rule.kind !== "temperature") {
        const showFeet = () => picture.still.isFrozen || shape.showFeet(state.latest.get(id));
        on("tracks", ({ stream }) => stream === id && showFeet(), whileOpen);
        showFeet();
      }
      const title = rule.name ? `Edit ${rule.name}` : `New ${rule.kind} rule`;
      return { title, tool: shape, form: ruleForm(id, rule, shape, close) };
    });
  }

  function update(stream) {
    const rules = state.rules.get(id) ?? [];
    show(rules);
    hint.hidden = rules.length > 0;
    for (const adder of adders) {
      const lacksHeat = adder.name === "temperature" && !stream.radiometric;
      adder.disabled = lacksHeat || !picture.still.shown;
      adder.title = lacksHeat ? "This source gives no temperatures." : "";
    }
  }
  return { element, update };
}

function row(id, { name, kind }, edit) {
  let current;
  const counts = hashFor("/counts", { stream: id, rule: name });
  const figures = h("a.figures", { href: counts, title: "Counts for a period" });
  const events = h(
    "a",
    { href: hashFor("/events", { stream: id, rule: name }), title: "Its events" },
    name,
  );
  const remark = h("span.quiet");
  const editor = iconButton("edit", `Edit ${name}`, () => edit(current));
  const [silence, problem] = [h("p.idle"), h("p.idle")];
  const head = h("div.bar", {}, icon(kind), events, remark, editor);
  const element = h("li", {}, head, figures, silence, problem);
  const showFigures = keyedList(
    figures,
    ({ index }) => index,
    () => {
      const [value, caption] = [h("b"), h("span")];
      function update({ figure }) {
        setText(value, figure[0]);
        setText(caption, figure[1]);
      }
      return { element: h("span", {}, value, " ", caption), update };
    },
  );
  function update(rule) {
    current = rule;
    const all = [...readings(rule).figures, ["", "Counts ›"]];
    showFigures(all.map((figure, index) => ({ figure, index })));
    const sounds = rule.dwell_only ? "sounds for a stay" : "sounds";
    setText(remark, rule.alarm_on ? "ALARM ON" : rule.alarm && !whySilent(rule) ? sounds : "");
    setText(silence, whySilent(rule));
    setText(problem, rule.problem ? `Not watching. ${plain(rule.problem)}` : "");
    element.classList.toggle("hot", Boolean(rule.alarm_on));
  }
  return { element, update };
}

function whySilent({ alarm, would_alarm: wouldAlarm, in_schedule: isInHours, schedule }) {
  if (!alarm || wouldAlarm !== false) return "";
  const cause = isInHours === false ? `Outside its hours (${schedule.join("; ")})` : "Disarmed";
  return `${cause}: it counts, but does not sound.`;
}
