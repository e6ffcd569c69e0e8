import { h, svg } from "./dom.js";

const PATHS = {
  back: "M15 5l-7 7 7 7",
  play: "M8 5v14l11-7z",
  pause: "M8 5v14M16 5v14",
  step: "M6 6v12l9-6zM18 6v12",
  stepBack: "M18 6v12l-9-6zM6 6v12",
  close: "M6 6l12 12M18 6L6 18",
  edit: "M5 19l1-4L16 5l3 3L9 18z",
  line: "M10 3v4m0 10v4M3 12h17m-4-4l4 4-4 4",
  zone: "M4 8l9-4 7 6-3 10H6z",
  temperature: "M10 14V5a2 2 0 014 0v9a4 4 0 11-4 0z",
  stream: "M3 7h12v10H3zM15 11l6-3v8l-6-3",
  track: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
};

export const icon = (name) =>
  svg(
    "svg",
    { class: "icon", viewBox: "0 0 24 24", "aria-hidden": true },
    svg("path", { d: PATHS[name] }),
  );

export const iconButton = (name, label, onclick) =>
  h(
    "button.square.writes",
    { type: "button", ariaLabel: label, title: label, onclick },
    icon(name),
  );
