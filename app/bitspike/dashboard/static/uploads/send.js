// One file to one stream. The server stores all of it or nothing, and adds it to no other stream.

import { streamAddress } from "../address.js";
import { request, streamPath } from "../api.js";
import { incidentView } from "../panels/incident.js";
import { streamSelector } from "../selectors.js";

const MOST_COLUMNS_SHOWN_WHOLE = 8;
const files = new Map();
const readingItem = (name) => `bitspike-file ${name}`;

/** How a stream's file was read in this tab, if it was. A reload forgets the `file` itself. */
export function readingOf({ name, created_at: createdAt }) {
  const reading = JSON.parse(sessionStorage.getItem(readingItem(name)));
  return reading?.createdAt === createdAt ? { ...reading, file: files.get(name) } : null;
}

export async function isTaken(name) {
  const { streams } = await request("v1/streams", { match: streamSelector(name) });
  return streams.some((stream) => stream.name === name);
}

export async function unusedName(file) {
  const stem = file.name.replace(/(\.\w+)?(\.gz)?$/i, "").replace(/\p{Cc}|^\.+/gu, "") || "file";
  let name = stem;
  for (let copy = 2; await isTaken(name); copy++) name = `${stem}-${copy}`;
  return name;
}

/** Returns the address at which the file is best seen. */
export async function send({ file, name, options, replace }) {
  const rows = { method: "PUT", body: file, headers: { "Content-Type": "text/csv" } };
  const reply = await request(streamPath(name, "/file"), { ...options, replace }, rows);
  const reading = { createdAt: reply.created_at, report: reply.file, options };
  files.set(name, file);
  try {
    sessionStorage.setItem(readingItem(name), JSON.stringify(reading));
  } catch {
    // The storage is full, and the stream can do without its report.
  }
  const [worst] = reply.incidents.sort((a, b) => b.score - a.score);
  const isWide = reply.file.columns.length > MOST_COLUMNS_SHOWN_WHOLE;
  const view = worst && isWide ? incidentView(worst) : { field: worst?.field, rows: "all" };
  return streamAddress(name, view);
}
