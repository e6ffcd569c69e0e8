import { getJson, query, request } from "../api.js";
import { button, checkbox, factList, h, openDialog, setText } from "../dom.js";
import { celsius } from "../format.js";
import { currentRoute, hashWithEvent } from "../route.js";
import { on, state } from "../state.js";
import { plain } from "../wording.js";
import { acknowledge, isWaiting } from "./acknowledging.js";
import { eventFilter } from "./filter.js";
import { siteTime } from "./times.js";
import { headline, NOTABLE, WITH_CLIPS } from "./wording.js";

let shownId;
let viewer = null;

/** Opens the event that the route names, or closes the open one. */
export async function showEvent(id) {
  if (id === shownId) return;
  shownId = id;
  if (id === undefined) return viewer?.close();
  const found = await getJson(`events/${Number(id)}`).catch((error) => error);
  if (id === shownId) (viewer ??= openViewer()).show(found);
}

/** One dialog for all the events that are stepped through, so that its buttons stay put. */
function openViewer() {
  let event = null;
  const life = new AbortController();
  const steps = [stepButton("Previous", "after", "asc"), stepButton("Next", "before", "desc")];
  const seen = button("Acknowledge", () => acknowledge([event.event_id]), ".primary.writes");
  const mark = h("p.quiet");
  const overlay = h("input", { checked: true, onchange: () => show(event) });
  const body = h("div.stack");
  const bar = h("div.bar.steps", {}, ...steps.map(({ element }) => element), mark, seen);
  const dialog = openDialog("", bar, body);
  dialog.classList.add("wide");

  function update() {
    seen.hidden = !event || !isWaiting(event);
    setText(mark, event?.alarm && seen.hidden ? "Acknowledged" : "");
    for (const step of steps) step.update(event);
  }

  function show(found) {
    event = found instanceof Error ? null : found;
    release(body.querySelector("video"));
    dialog.ariaLabel = event ? headline(event) : "This event cannot be shown";
    setText(dialog.querySelector("h2"), dialog.ariaLabel);
    if (event) body.replaceChildren(...evidence(event, overlay), facts(event));
    else body.replaceChildren(h("p.problem", {}, found.message));
    update();
  }

  function close() {
    if (life.signal.aborted) return;
    life.abort();
    viewer = null;
    release(body.querySelector("video"));
    dialog.close();
    if (shownId !== undefined) location.replace(hashWithEvent(undefined));
  }
  dialog.addEventListener("close", close);
  on("state", update, life.signal);
  return { show, close };
}

/** To the neighbour in the list behind the dialog, where the newest comes first. */
function stepButton(label, side, order) {
  let [from, neighbour] = [undefined, null];
  const element = button(label, async () => {
    const to = await neighbour;
    if (to) location.replace(hashWithEvent(to.event_id));
  });
  element.title = side === "after" ? "A later one" : "An earlier one";
  async function find(event) {
    const search = query({ ...listFilter(event), [side]: event.event_id, order, limit: 1 });
    return (await getJson(`events?${search}`).catch(() => []))[0];
  }
  async function update(event) {
    if (event === from && !element.disabled) return; // else one may have come meanwhile
    const mine = (neighbour = (from = event) && find(event));
    const to = await mine;
    if (mine === neighbour) element.disabled = !to;
  }
  return { element, update };
}

/** Of a mixed list, only the events that have clips are stepped through. */
function listFilter({ stream }) {
  const { path, parameters } = currentRoute();
  const elsewhere = { stream: path.startsWith("/streams/") ? stream : "" };
  const filter = eventFilter(path === "/events" ? parameters : elsewhere);
  return filter.type === NOTABLE ? { ...filter, type: WITH_CLIPS } : filter;
}

function facts(event) {
  const { track, stream } = event;
  const heat = event.temp_c ?? track?.temp_mean_c ?? null;
  const cause = event.error ?? event.reason;
  return factList({
    Stream: state.streams.has(stream) ? h("a", { href: `#/streams/${stream}` }, stream) : stream,
    Time: siteTime(event.timestamp),
    Recorded: event.recorded_at && siteTime(event.recorded_at),
    Temperature: heat !== null && celsius(heat),
    Height: track?.height_m && `${track.height_m.toFixed(1)} m`,
    Speed: track?.speed_m_s && `${track.speed_m_s.toFixed(1)} m/s`,
    Stay: event.dwell_s && `${event.dwell_s.toFixed(1)} s`,
    Cause: cause && plain(cause),
    Event: `${event.event_id}${event.stored ? "" : " · not stored"}`,
  });
}

/** Saving a file is offered once it is known to be there. */
function evidence({ clip, snapshot, event_id: id }, overlay) {
  if (!clip && !snapshot) return [];
  const search = overlay.checked ? "" : "?overlay=false";
  const saving = (label, path, extension) => {
    const download = `event-${id}${search && "-plain"}.${extension}`;
    return h("a.button", { href: path + search, download, hidden: true }, label);
  };
  const [saveClip, saveSnapshot] = [
    saving("Save clip", clip, "mp4"),
    saving("Save snapshot", snapshot, "jpg"),
  ];
  const status = h("p.quiet", { role: "status" });
  const video = h("video", { controls: true, autoplay: true, muted: true, playsInline: true });
  if (snapshot) {
    h("img", { src: saveSnapshot.href }).onload = () => {
      saveSnapshot.hidden = false;
      video.poster = saveSnapshot.href;
    };
  }
  function settle(isThere, text) {
    saveClip.hidden = !isThere;
    status.textContent = text;
  }
  video.onloadeddata = () => settle(true, "");
  // A video's error carries no text, so the service is asked for its reason.
  video.onerror = () =>
    request("GET", `events/${id}/clip.mp4${search}`).then(
      () => settle(true, "This browser cannot play the clip. Save it instead."),
      ({ message }) => {
        video.controls = false;
        video.hidden = !snapshot || saveSnapshot.hidden;
        settle(false, message);
      },
    );
  if (clip) {
    video.src = saveClip.href;
    status.textContent = "Waiting for the clip, which runs to 5 s after the event…";
  } else video.controls = false;
  const choices = h("div.row", {}, checkbox("Boxes and rules", overlay), saveClip, saveSnapshot);
  return [video, status, choices];
}

/** Frees the decoder and the connection now, not when the element is collected. */
function release(video) {
  video?.removeAttribute("src");
  video?.load();
}
