import { act } from "../actions.js";
import { h, keyedList, setText } from "../dom.js";
import { celsius, trackName } from "../format.js";
import { iconButton } from "../icons.js";
import { shownPosition, state } from "../state.js";
import { chart } from "./chart.js";
import { historyOf, speedOf } from "./history.js";

export function trackList(id, drawAgain, lastFrameOf) {
  const [list, count] = [h("ul.cards", { id: "tracks" }), h("span.quiet")];
  const hint = h(
    "p.quiet.writes",
    {},
    "Switch a detector on, or drag a box around a target. By touch, press Draw a box first.",
  );
  const show = keyedList(
    list,
    (track) => track.id,
    (track) => row(id, track, drawAgain, lastFrameOf),
  );
  function update() {
    const tracks = state.latest.get(id)?.tracks ?? [];
    show(tracks);
    setText(count, `${tracks.length}`);
    hint.hidden = tracks.length > 0;
  }
  return {
    element: h("section", {}, h("div.bar", {}, h("h2", {}, "Tracks in view ", count)), hint, list),
    update,
  };
}

function row(id, { id: trackId }, drawAgain, lastFrameOf) {
  const [name, status, hottest] = [h("b"), h("span.track-state"), h("span.quiet")];
  const heat = chart({ key: "tempC", title: "Mean temperature", digits: 1, minRange: 1 });
  const pace = chart({ key: "speedPxS", title: "Speed", digits: 0, minRange: 10 });
  const again = iconButton("edit", `Draw track ${trackId} again`, () => drawAgain(trackId));
  const stop = iconButton("close", `Stop track ${trackId}`, () => {
    const [last, here] = [lastFrameOf(trackId), shownPosition(id)];
    const question = `End track #${trackId} here, and delete its frames up to ${last}?`;
    if (!(last > here) || confirm(question)) act("DELETE", `streams/${id}/tracks/${trackId}`);
  });
  const head = h("div.bar", {}, name, status, hottest, again, stop);
  const onGround = h("p.quiet");
  const element = h("li", {}, head, onGround, h("div.charts", {}, heat.element, pace.element));
  function update(track) {
    const [samples, speed] = [historyOf(id, trackId), speedOf(track)];
    setText(name, trackName(track));
    setText(status, (status.dataset.state = track.state));
    const { temp_max_c: maxC, saturated } = track;
    setText(hottest, maxC === null ? "" : `max ${celsius(maxC, saturated)}`);
    setText(onGround, inMetres(track));
    heat.element.hidden = !state.streams.get(id).radiometric;
    heat.update(samples, track.temp_mean_c === null ? "– °C" : celsius(track.temp_mean_c));
    pace.update(samples, `${speed?.toFixed(0) ?? "–"} px/s`);
  }
  return { element, update };
}

/** Those of its place, speed and height that are known. */
function inMetres({ x_m: x, y_m: y, speed_m_s: speed, height_m: height }) {
  const facts = [
    x !== null && `at ${x.toFixed(1)}, ${y.toFixed(1)} m`,
    speed !== null && `${speed.toFixed(1)} m/s`,
    height !== null && `${height.toFixed(2)} m tall`,
  ];
  return facts.filter(Boolean).join(" · ");
}
