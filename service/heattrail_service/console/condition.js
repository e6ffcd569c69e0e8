// How a stream is doing, in words and colours that can be read across a room.
import { h, setText } from "./dom.js";
import { siteTime } from "./events/times.js";
import { state } from "./state.js";
import { plain } from "./wording.js";

const STALE_AFTER_MS = 4000; // longer than a camera's flat-field correction

/** `tone` is "good" or "idle" for a picture that can be trusted, else "warn" or "bad". */
function conditionOf(stream) {
  const is = (tone, word, detail) => ({ tone, word, detail: plain(detail ?? "") });
  if (state.link === "offline") return is("bad", "Offline", "Nothing here is live.");
  if (stream.state === "failed") return is("bad", "Failed", stream.error);
  if (stream.state === "reconnecting") return is("warn", "Reconnecting", stream.error);
  if (stream.state === "stalled") return is("warn", "Stalled", stream.error);
  if (stream.state === "starting") return is("warn", "Starting", stream.error);
  if (stream.state === "paused") return is("idle", "Paused");
  if (stream.state === "ended") return is("idle", "Ended");
  const latest = state.latest.get(stream.id);
  if (!latest) return is("idle", "Connecting");
  const silentMs = performance.now() - latest.freshMs;
  if (silentMs > STALE_AFTER_MS / Math.min(stream.speed, 1)) {
    return is("warn", "Stale", `No new frame for ${Math.round(silentMs / 1000)} s.`);
  }
  if (stream.blind) return is("warn", "Blind", "The lens is covered or fogged.");
  return is("good", stream.live ? "Live" : "Playing");
}

export const armingText = ({ armed, armed_until: until }) =>
  `${armed ? "Armed" : "Disarmed"}${until ? ` until ${siteTime(until)}` : ""}`;

/**
 * A `badge` for a caption, and two marks to lay over the picture: the `veil` when it cannot be
 * trusted, and one for when it is `disarmed`.
 */
export function conditionMarks() {
  const [badge, word, detail] = [h("span.badge"), h("strong"), h("span")];
  const veil = h("div.veil", { hidden: true }, word, detail);
  const disarmed = h("div.disarmed", { hidden: true }, h("b"));
  function update(stream) {
    disarmed.hidden = stream.armed;
    setText(disarmed.firstChild, stream.armed ? "" : armingText(stream));
    const condition = conditionOf(stream);
    badge.dataset.tone = veil.dataset.tone = condition.tone;
    veil.hidden = ["good", "idle"].includes(condition.tone);
    setText(
      badge,
      stream.recording && !stream.recording.error
        ? `${condition.word} · recording`
        : condition.word,
    );
    setText(word, veil.hidden ? "" : condition.word);
    setText(detail, condition.detail);
  }
  return { badge, veil, disarmed, update };
}
