// A stream's latest rows, held in the form that /history gives and extended as more arrive.

import { request, streamPath } from "./api.js";

export const MOST_ROWS = 50_000;

/** Join two replies, array by array. What either lacks, such as a late field, is null there. */
function join(older, newer, sizes, keep) {
  if (Array.isArray(older) || Array.isArray(newer)) {
    const [before, after] = [older, newer].map((part, at) => part ?? Array(sizes[at]).fill(null));
    return before.concat(after).slice(-keep);
  }
  if (typeof (newer ?? older) !== "object" || (newer ?? older) === null) return newer;
  const own = (part, name) => (part && Object.hasOwn(part, name) ? part[name] : null);
  const names = Object.keys({ ...older, ...newer });
  return Object.fromEntries(
    names.map((name) => [name, join(own(older, name), own(newer, name), sizes, keep)]),
  );
}

export class Rows {
  history = null;
  #limit = 0;
  #createdAt = null;

  /** Catch up with a stream's description. Whether anything changed. */
  async load(stream, limit, signal) {
    const same = stream.created_at === this.#createdAt && limit <= this.#limit;
    const held = same && this.history.n <= stream.n ? this.history : null;
    if (held?.n === stream.n && limit === this.#limit) return false;
    const query = { limit, after: held && held.n - 1 };
    const more = await request(streamPath(stream.name, "/history"), query, { signal });
    const follows = held?.n === more.first_row;
    this.history = follows ? join(held, more, [held.bits.length, more.bits.length], limit) : more;
    this.history.first_row = more.n - this.history.bits.length;
    [this.#limit, this.#createdAt] = [limit, stream.created_at];
    return true;
  }
}
