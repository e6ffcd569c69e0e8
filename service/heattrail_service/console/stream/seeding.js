import { act, notify } from "../actions.js";
import { button, h, svg } from "../dom.js";
import { boxBetween, CLICK_PX, rectangle } from "../geometry.js";
import { state } from "../state.js";

/**
 * The picture's usual tool. It holds the picture still, so the box names the frame it was drawn on.
 * A finger scrolls, unless a box has been asked for: by `toggle`, or by `drawAgain`.
 */
export function seedingTool(id, picture) {
  let from = null;
  let wanted = null; // the fields of the box that is asked for
  const prompt = h("p.prompt", { role: "status" });
  const askOrNot = () => (wanted ? ask(null) : ask({}, "Drag a box around the target."));
  const toggle = button("Draw a box", askOrNot, ".draw.writes");

  function ask(fields, text = "") {
    [wanted, prompt.textContent, toggle.ariaPressed] = [fields, text, fields !== null];
    if (!fields) return;
    picture.focus();
    picture.frame.scrollIntoView({ block: "nearest" });
  }

  function drawAgain(trackId) {
    if (picture.tool !== tool) return notify("Finish what you are drawing first.");
    if (!state.streams.get(id).live) act("PATCH", `streams/${id}`, { paused: true });
    ask({ id: trackId }, `Drag a box to redraw #${trackId} from this frame on.`);
  }

  function down(point) {
    if (state.session.read_only) return;
    from = point;
    picture.still.isHeld = true;
  }

  function move(point) {
    if (!from) return;
    picture.marks.replaceChildren(
      svg("polygon", { class: "seed", points: rectangle(from, point) }),
    );
  }

  function up(point) {
    if (from && picture.screenDistance(from, point) >= CLICK_PX) {
      const seed = { box: boxBetween(from, point), frame: picture.still.shown.frame, ...wanted };
      // After a refusal it is still asked for, so that the next try starts no other track.
      act("POST", `streams/${id}/tracks`, seed).then((worked) => worked && ask(null));
    }
    cancel();
  }

  function cancel() {
    from = null;
    picture.still.isHeld = false;
    picture.marks.replaceChildren();
  }

  function update() {
    toggle.disabled = picture.tool !== tool;
    if (toggle.disabled) ask(null);
  }

  const tool = {
    down,
    move,
    up,
    cancel,
    press: (point) => (from ? up(point) : down(point)),
    get ignoresTouch() {
      return wanted === null;
    },
  };
  picture.frame.addEventListener("keydown", ({ key }) => key === "Escape" && ask(null));
  picture.tool = tool;
  return { prompt, toggle, drawAgain, update };
}
