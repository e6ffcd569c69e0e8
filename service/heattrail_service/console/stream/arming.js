import { form } from "../actions.js";
import { request } from "../api.js";
import { armingText } from "../condition.js";
import { button, field, h, openDialog, select, setText } from "../dom.js";
import { state } from "../state.js";

const HOUR_S = 3600;
const SPANS = [
  ["", "Until someone changes it"],
  [HOUR_S / 4, "For 15 minutes"],
  [HOUR_S, "For 1 hour"],
  ...[2, 4, 8, 12, 24].map((hours) => [hours * HOUR_S, `For ${hours} hours`]),
  ...[3, 7].map((days) => [days * 24 * HOUR_S, `For ${days} days`]),
];

export function arming(id) {
  const [status, change] = [h("p"), button("", () => openArming(id), ".writes")];
  function update(stream) {
    setText(status, armingText(stream));
    status.classList.toggle("idle", !stream.armed);
    setText(change, stream.armed ? "Disarm…" : "Arm…");
  }
  return { element: h("li.bar", { id: "arming" }, status, change), update };
}

function openArming(id) {
  const armed = !state.streams.get(id).armed;
  const [verb, span] = [armed ? "Arm" : "Disarm", select(SPANS, { autofocus: true })];
  async function apply() {
    await request("PATCH", `streams/${id}`, { armed, armed_for_s: Number(span.value) || undefined });
    dialog.close();
  }
  const meaning =
    "While it is disarmed, lines and zones still count, but raise no alarm. Temperature rules still do.";
  const dialog = openDialog(
    `${verb} ${id}`,
    form(apply, h("p.quiet", {}, meaning), field("How long", span), h("button.primary", {}, verb)),
  );
}
