// Some of a stream's rows, held in the form that /history gives and extended as more arrive.

import { request, streamPath } from "./api.js";

const MOST_ROWS = 100_000;
const MOST_VALUES = 1_500_000;
const ROWS_AROUND = [200, 100];

/** How many of a stream's rows a browser can hold and draw. */
export const mostRows = ({ fields }) =>
  Math.min(MOST_ROWS, Math.floor(MOST_VALUES / Object.keys(fields).length));

/** The first and last row to show around one. For an incident's, from before it opened. */
export function rowsAround(row, incident) {
  const [before, after] = ROWS_AROUND;
  return [Math.max((incident?.opened_row ?? row) - before, 0), row + after];
}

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
  #asked = null;

  /** The row after the last that is held. */
  get end() {
    return this.history.first_row + this.history.bits.length;
  }

  /** Catch up with a stream's description: its latest `limit` rows, within `zoom` if there is one. */
  async load(stream, { limit, zoom }, signal) {
    const asked = JSON.stringify([stream.created_at, limit, zoom]);
    const [from, stop] = zoom ? [zoom[0], zoom[1] + 1] : [0, null];
    const held = asked === this.#asked && this.history.n <= stream.n ? this.history : null;
    if (held && this.end >= Math.min(stream.n, stop ?? Infinity)) return;
    const query = { limit, after: (held ? this.end : Math.max(from, 0)) - 1, before: stop };
    const more = await request(streamPath(stream.name, "/history"), query, { signal });
    const end = more.first_row + more.bits.length;
    const follows = held && this.end === more.first_row;
    this.history = follows ? join(held, more, [held.bits.length, more.bits.length], limit) : more;
    this.history.first_row = end - this.history.bits.length;
    this.#asked = asked;
  }
}
