import { h } from "../dom.js";

/**
 * Lends the picture to a tool, and a panel's place to its form. `open(close, signal)` gives
 * `{ title, tool, form }`, and the signal ends with them.
 */
export function editOnPicture(picture, panel, viewSignal, open) {
  const [usualTool, opener, life] = [picture.tool, document.activeElement, new AbortController()];
  usualTool.cancel();
  const { title, tool, form } = open(close, AbortSignal.any([life.signal, viewSignal]));
  const editor = h("section.editor", {}, h("h2", {}, title), form);
  picture.tool = tool;
  picture.frame.onkeydown = form.onkeydown = ({ key }) => {
    if (key === "Escape") close();
  };
  function close() {
    if (life.signal.aborted) return;
    life.abort();
    picture.frame.onkeydown = null;
    tool.erase();
    editor.remove();
    picture.tool = usualTool;
    opener.focus({ preventScroll: true });
  }
  panel.after(editor);
  picture.focus();
  picture.frame.scrollIntoView({ block: "nearest" });
}
