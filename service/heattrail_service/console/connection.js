// One WebSocket for the whole tab, and a slow poll for what no message tells.
import { apiUrl, getJson } from "./api.js";
import { every, paced } from "./pace.js";
import { emit, state } from "./state.js";

const POLL_MS = 1500;
const POLL_REST_MS = 250; // a burst of events makes only a few polls
const SILENCE_MS = 10_000; // every stream that has had a frame speaks once a second

const staleRules = new Set();
let socket = null;
let run = null;
let heardMs = 0;
let polledMs = 0;

export const refresh = paced(poll, POLL_REST_MS);

export function connect() {
  every(POLL_MS, refresh);
  for (const change of ["online", "offline"]) addEventListener(change, refresh);
  refresh();
}

/** Has a stream's counts and temperatures read again at the next poll. */
export const wantRules = (id) => staleRules.add(id);

async function poll() {
  polledMs = performance.now();
  try {
    if (state.link !== "online") state.session = await getJson("session");
    const streams = await getJson("streams");
    const lists = ["alarms", "alarms/acknowledged"].map((path) => getJson(path));
    [state.alarms, state.acknowledged] = await Promise.all(lists);
    const { problems } = await getJson("../../healthz");
    // No event tells of a rule's problem, but health lists each.
    if (`${problems}` !== `${state.problems}`) streams.forEach(({ id }) => wantRules(id));
    state.problems = problems;
    await noteStreams(streams);
    Object.assign(state, { link: "online", offlineSince: null });
    keepSocket();
  } catch (error) {
    state.link = error.status === 401 ? "locked" : "offline";
    state.offlineSince ??= new Date();
    dropSocket();
  }
  emit("state");
}

async function noteStreams(streams) {
  for (const { id, rules } of streams) {
    if (JSON.stringify(rules) !== JSON.stringify(state.streams.get(id)?.rules)) wantRules(id);
  }
  state.streams = new Map(streams.map((stream) => [stream.id, stream]));
  for (const byStream of [state.rules, state.latest, staleRules]) {
    for (const id of byStream.keys()) if (!state.streams.has(id)) byStream.delete(id);
  }
  for (const id of [...staleRules]) {
    staleRules.delete(id);
    try {
      const hasRules = state.streams.get(id)?.rules.length;
      state.rules.set(id, hasRules ? await getJson(`streams/${id}/rules`) : []);
    } catch {
      wantRules(id); // or the stream has just gone, which the next poll shows
    }
  }
}

function keepSocket() {
  const isExpected = [...state.streams.values()].some(({ frame }) => frame !== null);
  if (isExpected && performance.now() - heardMs > SILENCE_MS) dropSocket();
  if (socket) return;
  heardMs = performance.now();
  socket = new WebSocket(apiUrl("ws").href.replace(/^http/, "ws"));
  socket.onopen = () => {
    for (const id of state.streams.keys()) wantRules(id);
    socket.addEventListener("close", refresh); // at once, but not for one that is refused
    emit("connected");
  };
  socket.onmessage = ({ data }) => hear(JSON.parse(data));
  socket.onclose = dropSocket;
}

function dropSocket() {
  if (!socket) return;
  socket.onopen = socket.onmessage = socket.onclose = null;
  socket.close();
  socket = null;
}

function hear(message) {
  heardMs = performance.now();
  if (run !== null && run !== message.run) emit("restarted");
  run = message.run;
  if (message.type === "tracks") {
    const before = state.latest.get(message.stream);
    const freshMs = message.stale && before ? before.freshMs : heardMs;
    state.latest.set(message.stream, { ...message, freshMs });
    emit("tracks", message);
  } else {
    if (message.rule) wantRules(message.stream);
    if (!message.type.startsWith("track.")) refresh();
    emit("event", message);
  }
  // Browsers slow a hidden tab's timers, but not its messages.
  if (heardMs - polledMs > 2 * POLL_MS) refresh();
}
