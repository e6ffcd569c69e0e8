import { request } from "./api.js";
import { refresh } from "./connection.js";
import { byId, h } from "./dom.js";

const NOTICE_MS = 8000;
let noticeTimer;

/** An empty text takes the notice away. */
export function notify(text, tone = "bad") {
  const notice = byId("notice");
  Object.assign(notice, { textContent: text, hidden: !text });
  notice.dataset.tone = tone;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (notice.hidden = true), NOTICE_MS);
}

addEventListener("hashchange", () => notify("")); // it spoke of the view that was left

/**
 * A write from a lone control. Resolves to whether it worked. A refusal is shown as a notice, and
 * so is what `report(response)` says of a success that the page would not otherwise show.
 */
export async function act(method, path, body, { report = () => "", headers } = {}) {
  try {
    notify(await report(await request(method, path, body, headers)), "good");
    return true;
  } catch ({ message }) {
    notify(message);
    return false;
  } finally {
    refresh();
  }
}

/** A form that shows what `submit` throws, above its last child, and keeps what was typed. */
export function form(submit, ...children) {
  const problem = h("p.problem", { role: "alert" });
  const element = h("form", {}, ...children.slice(0, -1), problem, children.at(-1));
  // A browser cannot point at a wrong value that is folded away, and would only refuse to submit.
  const unfold = ({ target }) => target.closest("details")?.setAttribute("open", "");
  element.addEventListener("invalid", unfold, true);
  element.onsubmit = async (event) => {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = true;
    problem.textContent = "";
    try {
      await submit();
      refresh();
    } catch (error) {
      problem.textContent = error.message;
      problem.scrollIntoView({ block: "nearest" });
    }
    element.ariaBusy = null;
  };
  return element;
}
