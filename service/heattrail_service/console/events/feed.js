import { getJson, query } from "../api.js";
import { paced } from "../pace.js";
import { on, state } from "../state.js";
import { isWaiting } from "./acknowledging.js";

const REST_MS = 300;

/**
 * A window of at most `most` events that match `filter`, newest first. A live event only prompts a
 * question to the store, so the same path filters, fills a gap and catches up after an outage.
 */
export class Feed {
  events = [];
  hasOlder = false;
  hasNewer = false; // paging back has pushed the newest out of the window
  problem = "";
  #wanted = new Set(["first"]);
  #options;
  #sync = paced(() => this.#fetch(), REST_MS);

  constructor(options) {
    const { filter, signal } = (this.#options = options);
    const types = filter.type?.split(",");
    on(
      "event",
      ({ type, stream, alarm }) => {
        const isOfKind = filter.alarm || filter.waiting ? alarm : (types?.includes(type) ?? true);
        if (isOfKind && (filter.stream || stream) === stream) this.#want("newer");
      },
      signal,
    );
    on("connected", () => this.#want("newer"), signal);
    on("restarted", () => this.rewind(), signal); // it may have another store
    on("state", () => state.link === "online" && this.#wanted.size && this.#sync(), signal);
    if (filter.waiting) on("state", () => this.events.every(isWaiting) || this.rewind(), signal);
    this.#sync();
  }

  rewind() {
    this.#want("first");
  }

  pageBack() {
    this.#want("older");
  }

  #want(part) {
    this.#wanted.add(part);
    this.#sync();
  }

  async #fetch() {
    for (const part of [...this.#wanted]) {
      if (this.#options.signal.aborted) return;
      this.#wanted.delete(part);
      try {
        await this.#load(part);
        this.problem = "";
      } catch (error) {
        this.#wanted.add(part);
        this.problem = error.message;
      }
    }
    if (!this.#options.signal.aborted) this.#options.onChange();
  }

  async #load(part) {
    const { filter, page, most } = this.#options;
    const ask = (range) =>
      getJson(`events?${query({ ...filter, ...range, order: "desc", limit: page })}`);
    if (part === "first" || this.events.length === 0) {
      this.events = await ask({});
      [this.hasOlder, this.hasNewer] = [this.events.length === page, false];
    } else if (part === "older") {
      const older = await ask({ before: this.events.at(-1).event_id });
      this.hasOlder = older.length === page;
      this.hasNewer ||= this.events.length + older.length > most;
      this.events = [...this.events, ...older].slice(-most);
    } else if (!this.hasNewer) {
      const newer = await ask({ after: this.events[0].event_id });
      const mayHaveGap = newer.length === page;
      const all = mayHaveGap ? newer : [...newer, ...this.events];
      this.hasOlder ||= mayHaveGap || all.length > most;
      this.events = all.slice(0, most);
    }
  }
}
