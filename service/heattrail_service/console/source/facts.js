import { form } from "../actions.js";
import { request, unlessChanged } from "../api.js";
import { button, h, openDialog, setText } from "../dom.js";
import { state } from "../state.js";
import { plain } from "../wording.js";
import { sourceFields } from "./fields.js";

/** The source's rate and temperatures, which may be guessed or missing, and the way to mend them. */
export function sourceFacts(id) {
  const [rate, heat, advice] = [h("p"), h("p"), h("p.quiet")];
  const edit = button("Source…", () => openSource(id), ".writes");
  const facts = h("div.bar", {}, h("div", {}, rate, heat), edit);
  function update({ source_fps: fps, fps_is_assumed: isGuess, radiometric, seen_c: seen, note }) {
    const perSecond = fps ? `${Number(fps.toPrecision(4))} frames a second` : "No picture yet";
    setText(rate, isGuess ? `${perSecond} is a guess` : perSecond);
    const range = seen ? `${seen.map((value) => value.toFixed(1)).join(" to ")} °C so far` : "";
    setText(heat, radiometric === false ? "No temperatures" : range);
    const guess = isGuess && "The source states no rate, so times and speeds may be wrong.";
    setText(advice, [guess, note && plain(note)].filter(Boolean).join(" "));
    rate.classList.toggle("idle", Boolean(isGuess));
    heat.classList.toggle("idle", radiometric === false);
  }
  return { element: h("li", { id: "source" }, facts, advice), update };
}

function openSource(id) {
  const stream = state.streams.get(id);
  const source = sourceFields(stream);
  async function apply() {
    const changes = Object.entries(source.read()).filter(([key, value]) => value !== stream[key]);
    await request("PATCH", `streams/${id}`, Object.fromEntries(changes), unlessChanged(stream));
    dialog.close();
  }
  const dialog = openDialog(
    `The source of ${id}`,
    form(apply, source.place, source.options, h("button.primary", {}, "Apply")),
  );
}
