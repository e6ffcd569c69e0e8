import { button, h, keyedList, setText } from "../dom.js";
import { icon, iconButton } from "../icons.js";
import { hashFor } from "../route.js";
import { state } from "../state.js";
import { ruleForm } from "./form.js";
import { readings } from "./readings.js";
import { Shape } from "./shape.js";

const KINDS = { line: "Line", zone: "Zone", temperature: "Temperature" };

/** A stream's rules with their figures, or the form of the one that is being drawn. */
export function rulePanel(id, picture) {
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
  const overview = h("div.stack", {}, hint, list, h("div.row.adders.writes", {}, ...adders));
  const title = h("h2", {}, "Rules");
  const element = h("section", {}, h("div.bar", {}, title), overview);
  const show = keyedList(
    list,
    ({ name, kind }) => `${kind} ${name}`,
    (rule) => row(id, rule, edit),
  );

  function edit(rule) {
    const [usualTool, opener] = [picture.tool, document.activeElement];
    usualTool.cancel();
    const shape = (picture.tool = new Shape(picture, rule));
    const editor = ruleForm(id, rule, shape, close);
    picture.frame.onkeydown = editor.onkeydown = ({ key }) => {
      if (key === "Escape") close();
    };
    function close() {
      picture.frame.onkeydown = null;
      shape.erase();
      editor.remove();
      picture.tool = usualTool;
      overview.hidden = false;
      title.textContent = "Rules";
      opener.focus({ preventScroll: true });
    }
    overview.hidden = true;
    title.textContent = rule.name ? `Edit ${rule.name}` : `New ${rule.kind} rule`;
    element.append(editor);
    picture.focus();
    picture.frame.scrollIntoView({ block: "nearest" });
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
  const figures = h("div.figures");
  const showFigures = keyedList(
    figures,
    ([, caption]) => caption,
    ([, caption]) => {
      const value = h("b");
      return {
        element: h("span", {}, value, " ", caption),
        update: ([text]) => setText(value, text),
      };
    },
  );
  const events = h(
    "a",
    { href: hashFor("/events", { stream: id, rule: name }), title: "Its events" },
    name,
  );
  const remark = h("span.quiet");
  const editor = iconButton("edit", `Edit ${name}`, () => edit(current));
  const problem = h("p.idle");
  const head = h("div.bar", {}, icon(kind), events, remark, editor);
  const element = h("li", {}, head, figures, problem);
  function update(rule) {
    current = rule;
    showFigures(readings(rule).figures);
    setText(remark, rule.alarm_on ? "ALARM ON" : rule.alarm ? "sounds" : "");
    problem.hidden = !rule.problem;
    setText(problem, rule.problem ? `Not watching. ${rule.problem}` : "");
    element.classList.toggle("hot", Boolean(rule.alarm_on));
  }
  return { element, update };
}
