import { act } from "../actions.js";
import { checkbox, h, select, setText } from "../dom.js";
import { playTime } from "../format.js";
import { icon, iconButton } from "../icons.js";
import { shownPosition, state } from "../state.js";

const SPEEDS = [0.1, 0.25, 0.5, 1, 2, 4, 8, 16];

/** For a recording: pause, step, seek, speed and loop. For a camera, only this picture freezes. */
export function transport(id, still) {
  let pending = 0; // while a change is on its way, the controls keep what was chosen
  let isScrubbing = false;
  let shownStream = null;
  async function change(fields) {
    pending++;
    await act("PATCH", `streams/${id}`, fields);
    pending--;
  }
  function toggle() {
    const stream = state.streams.get(id);
    if (stream.live) {
      still.isFrozen = !still.isFrozen;
      showSettings(stream);
    } else if (stream.state === "ended") change({ position: 0, paused: false });
    else change({ paused: !stream.paused });
  }
  const play = iconButton("pause", "Pause", toggle);
  const step = iconButton("step", "Step one frame", () => change({ paused: true, step: true }));
  const back = iconButton("stepBack", "Step back", () => change({ step: -1 }));
  const seek = h("input.writes", { type: "range", min: 0, ariaLabel: "Position" });
  seek.oninput = () => (isScrubbing = true);
  seek.onblur = () => (isScrubbing = false);
  seek.onchange = () => {
    isScrubbing = false;
    // One that has ended looks paused, so it must not start to play.
    change({ position: seek.valueAsNumber, paused: shownStream.state === "ended" || undefined });
  };
  const place = h("span.place.quiet");
  const speed = select(
    SPEEDS.map((value) => [value, `${value}×`]),
    { ariaLabel: "Speed" },
  );
  speed.onchange = () => change({ speed: Number(speed.value) });
  const loop = h("input", { onchange: () => change({ loop: loop.checked }) });
  const pace = h("span.row.writes", {}, speed, checkbox("Loop", loop));

  function showSettings(stream) {
    let label = stream.state === "ended" ? "Replay" : stream.paused ? "Play" : "Pause";
    if (stream.live) label = still.isFrozen ? "Go live" : "Freeze the picture";
    const isMoving = label === "Pause" || label === "Freeze the picture";
    if (play.title !== label) play.replaceChildren(icon(isMoving ? "pause" : "play"));
    play.ariaLabel = play.title = label;
    back.hidden = step.hidden = seek.hidden = pace.hidden = stream.live;
    seek.disabled = stream.frames === null;
    seek.max = stream.frames - 1;
    if (![...speed.options].some(({ value }) => Number(value) === stream.speed)) {
      speed.add(new Option(`${stream.speed}×`, stream.speed));
    }
    if (stream.speed !== shownStream?.speed || document.activeElement !== speed)
      speed.value = stream.speed;
    loop.checked = stream.loop;
    shownStream = stream;
  }

  function update(stream) {
    if (pending) return;
    if (stream !== shownStream) showSettings(stream);
    const position = isScrubbing ? seek.valueAsNumber : shownPosition(id);
    const timeS = isScrubbing ? position / stream.source_fps : state.latest.get(id)?.position_s;
    if (!isScrubbing) seek.value = position;
    back.disabled = position === 0;
    const length = stream.live || seek.disabled ? "" : ` / ${stream.frames - 1}`;
    const time = Number.isFinite(timeS) ? `\n${playTime(timeS)}` : "";
    if (still.isFrozen) setText(place, "This picture is frozen.\nTracking and alarms go on.");
    else setText(place, `Frame ${position}${length}${time}`);
    place.classList.toggle("idle", still.isFrozen);
  }
  return { element: h("div.transport", {}, play, back, step, seek, place, pace), update };
}
