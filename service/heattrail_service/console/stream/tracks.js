import { act } from "../actions.js";
import { h, keyedList, setText } from "../dom.js";
import { celsius, trackName } from "../format.js";
import { iconButton } from "../icons.js";
import { state } from "../state.js";
import { chart } from "./chart.js";
import { historyOf, speedOf } from "./history.js";

export function trackList(id) {
  const [list, count] = [h("ul.cards", { id: "tracks" }), h("span.quiet")];
  const hint = h(
    "p.quiet.writes",
    {},
    "Drag a box around a target to track it, or switch a detector on.",
  );
  const show = keyedList(
    list,
    (track) => track.id,
    (track) => row(id, track),
  );
  function update() {
    const tracks = state.latest.get(id)?.tracks ?? [];
    show(tracks);
    setText(count, `${tracks.length}`);
    hint.hidden = tracks.length > 0;
  }
  return {
    element: h("section", {}, h("div.bar", {}, h("h2", {}, "Tracks ", count)), hint, list),
    update,
  };
}

function row(id, { id: trackId }) {
  const [name, status, hottest] = [h("b"), h("span.track-state"), h("span.quiet")];
  const heat = chart({ key: "tempC", title: "Mean temperature", digits: 1, minRange: 1 });
  const pace = chart({ key: "speedPxS", title: "Speed", digits: 0, minRange: 10 });
  const stop = iconButton("close", `Stop track ${trackId}`, () =>
    act("DELETE", `streams/${id}/tracks/${trackId}`),
  );
  const head = h("div.bar", {}, name, status, hottest, stop);
  const element = h("li", {}, head, h("div.charts", {}, heat.element, pace.element));
  function update(track) {
    const [samples, speed] = [historyOf(id, trackId), speedOf(track)];
    setText(name, trackName(track));
    setText(status, (status.dataset.state = track.state));
    const { temp_max_c: maxC, saturated } = track;
    setText(hottest, maxC === null ? "" : `max ${celsius(maxC, saturated)}`);
    heat.element.hidden = !state.streams.get(id).radiometric;
    heat.update(samples, track.temp_mean_c === null ? "– °C" : celsius(track.temp_mean_c));
    pace.update(samples, `${speed?.toFixed(0) ?? "–"} px/s`);
  }
  return { element, update };
}
