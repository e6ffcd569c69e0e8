// The tracks that the service keeps: all of a recording's, to correct, or a camera's latest.
import { act } from "../actions.js";
import { apiUrl, getJson, query } from "../api.js";
import { button, h, keyedList, setText } from "../dom.js";
import { trackName } from "../format.js";
import { paced } from "../pace.js";
import { on, shownPosition, state } from "../state.js";
import { plain } from "../wording.js";

const READ_REST_MS = 500;
const LOOPING = "A loop gives the detector’s tracks new IDs. Switch Loop off to correct them.";

export function keptTracks(id, drawAgain, signal) {
  let tracks = [];
  let tools = null; // of the chosen track
  const [title, count, problem] = [h("span", {}, "Tracks"), h("span.quiet"), h("p.idle")];
  const [list, slot] = [h("ul", { id: "kept" }), h("div.cards")];
  const exports = h("div.row", {}, ...exportLinks(id));
  const clear = button("Delete all", deleteAll, ".danger.writes");
  exports.append(clear);
  const show = keyedList(
    list,
    (track) => track.id,
    (track) => row(id, track.id, choose),
  );

  function choose(trackId) {
    const isOpen = tools?.trackId === trackId;
    tools = trackId === null || isOpen ? null : trackTools(id, trackId, drawAgain);
    slot.replaceChildren(tools?.element ?? "");
    showTracks();
  }

  function showTracks() {
    show(tracks.map((track) => ({ ...track, isChosen: track.id === tools?.trackId })));
    update();
  }

  function update() {
    if (tools && !tracks.some((track) => track.id === tools.trackId)) choose(null);
    tools?.update(tracks);
  }

  function deleteAll() {
    if (confirm(`Delete all tracks of ${id}, drawn and corrected ones too?`)) {
      act("DELETE", `streams/${id}/kept-tracks`);
    }
  }

  const read = paced(async () => {
    if (signal.aborted || document.hidden) return;
    const kept = await getJson(`streams/${id}/kept-tracks`).catch(() => null);
    if (!kept) return; // the stream's condition says why
    tracks = kept.tracks;
    setText(title, kept.editable ? "Tracks in this recording " : "Recent tracks");
    setText(count, kept.editable ? `${tracks.length}` : "");
    const { loop, detector } = state.streams.get(id) ?? {};
    setText(problem, plain(kept.problem ?? (kept.editable && loop && detector ? LOOPING : "")));
    exports.hidden = kept.editable && tracks.length === 0;
    clear.hidden = !kept.editable;
    showTracks();
  }, READ_REST_MS);
  on("state", read, signal);
  read();

  exports.hidden = true;
  return {
    element: h("section", {}, h("h2", {}, title, count), problem, list, slot, exports),
    update,
    lastFrameOf: (trackId) => tracks.find((track) => track.id === trackId)?.last,
  };
}

const exportLinks = (id, track) =>
  Object.entries({ csv: "CSV", txt: "MOT" }).map(([extension, format]) => {
    const href = apiUrl(`streams/${id}/tracks.${extension}?${query({ track })}`);
    const label = track === undefined ? `All as ${format}` : format;
    return h("a.button", { href, download: "" }, label);
  });

function row(id, trackId, choose) {
  const name = button("", () => choose(trackId), ".name");
  const ends = ["first", "last"].map((end) => {
    const go = ({ target }) =>
      act("PATCH", `streams/${id}`, { paused: true, position: Number(target.textContent) });
    const title = `Go to the ${end} frame of track ${trackId}`;
    return Object.assign(button("", go), { name: end, title, ariaLabel: title });
  });
  function update(track) {
    setText(name, `${trackName(track)}${track.drawn ? " · drawn" : ""}`);
    name.ariaPressed = track.isChosen;
    for (const end of ends) {
      setText(end, `${track[end.name]}`);
      end.disabled = state.session.read_only;
    }
  }
  return { element: h("li", {}, name, h("span.quiet", {}, "frames"), ends[0], "–", ends[1]), update };
}

function trackTools(id, trackId, drawAgain) {
  const path = `streams/${id}/kept-tracks/${trackId}`;
  let shownLabel;
  const label = h("input", { maxLength: 200, ariaLabel: "Label", placeholder: "Label, such as fox" });
  label.onchange = () => act("PATCH", path, { label: label.value.trim() || null });
  const split = button("", () => act("POST", `${path}/split`, { position: shownPosition(id) }));
  const other = h("select", { ariaLabel: "Track to join", required: true });
  const showOthers = keyedList(
    other,
    (track) => track.id,
    (track) => {
      const element = new Option("", track.id);
      return { element, update: (now) => setText(element, `${trackName(now)}, ${now.first}–${now.last}`) };
    },
  );
  const join = button("Join", () => act("POST", `${path}/join`, { other: Number(other.value) }));
  const remove = () => confirm(`Delete track #${trackId} from every frame?`) && act("DELETE", path);

  function update(tracks) {
    const [track, position] = [tracks.find((one) => one.id === trackId), shownPosition(id)];
    if (track.label !== shownLabel) label.value = (shownLabel = track.label) ?? "";
    setText(split, `Split at frame ${position}`);
    split.disabled = position <= track.first || position > track.last;
    // The likeliest to be the same body comes first: it begins where this ends, or the reverse.
    const gap = ({ first, last }) => Math.min(Math.abs(first - track.last), Math.abs(last - track.first));
    if (document.activeElement !== other) {
      showOthers(tracks.filter((one) => one !== track).sort((a, b) => gap(a) - gap(b)));
    }
    other.parentElement.hidden = tracks.length < 2;
  }

  const element = h(
    "div.stack",
    { role: "group", ariaLabel: `Track ${trackId}` },
    h("label.bar.writes", {}, h("b", {}, `#${trackId}`), label),
    h("div.row.writes", {}, button("Draw again", () => drawAgain(trackId)), split),
    h("div.bar.writes", {}, other, join),
    h("div.row", {}, ...exportLinks(id, trackId), button("Delete", remove, ".danger.writes")),
  );
  return { trackId, element, update };
}
