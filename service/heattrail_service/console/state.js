/** What this tab knows of the service. Only connection.js writes to it. */
export const state = {
  link: "connecting", // or "online", "offline", "locked"
  offlineSince: null,
  session: { protected: false, read_only: false, node: "" },
  streams: new Map(),
  rules: new Map(), // by stream, with counts and occupancy
  latest: new Map(), // by stream: its newest `tracks` message, with `freshMs`
  alarms: [],
  acknowledged: [], // ranges of event IDs
  problems: [],
};

/** The recording's own number for the frame that a stream has reached. */
export const shownPosition = (id) =>
  state.latest.get(id)?.position ?? state.streams.get(id)?.position ?? 0;

const bus = new EventTarget();

/** Topics: "state", "tracks", "event", "connected" and "restarted". */
export function on(topic, listener, signal) {
  bus.addEventListener(topic, ({ detail }) => listener(detail), { signal });
}

export const emit = (topic, detail) => bus.dispatchEvent(new CustomEvent(topic, { detail }));
