// A dropped or chosen file becomes a new stream. It is never added to one that exists.

import { streamAddress } from "./address.js";
import { request, streamPath } from "./api.js";
import { el } from "./dom.js";
import { MOST_ROWS } from "./rows.js";

const OPTIONS = [
  ["time", "Time column"],
  ["ignore", "Columns to ignore"],
  ["category", "Columns of labels"],
  ["missing", "Text that means missing"],
  ["dates", "Dates like 01/02/2024", { dmy: "Day first", mdy: "Month first", ymd: "Year first" }],
  ["decimal", "Decimal mark", { point: "Point", comma: "Comma" }],
  ["header", "Line of the header"],
  ["encoding", "Encoding"],
];
const MOST_FIELDS_SHOWN_WHOLE = 8;
const dialog = document.getElementById("upload");

/** How each file of this visit was read, by the name of its stream. */
export const reports = new Map();

async function unusedName(file) {
  const stem = file.name.replace(/(\.\w+)?(\.gz)?$/i, "").replace(/\p{Cc}|^\.+/gu, "") || "file";
  const { streams } = await request("v1/streams", { search: stem, limit: 10_000 });
  const taken = new Set(streams.map((stream) => stream.name));
  let name = stem;
  for (let copy = 2; taken.has(name); copy++) name = `${stem}-${copy}`;
  return name;
}

async function send(file, options) {
  const name = await unusedName(file);
  const headers = { "Content-Type": "application/json" };
  const body = JSON.stringify({ history: MOST_ROWS });
  await request(streamPath(name), {}, { method: "PUT", headers, body });
  try {
    const rows = { method: "POST", body: file, headers: { "Content-Type": "text/csv" } };
    const { file: report } = await request(streamPath(name, "/observations"), options, rows);
    reports.set(name, report);
    return streamAddress(
      name,
      report.columns.length > MOST_FIELDS_SHOWN_WHOLE ? {} : { rows: "all" },
    );
  } catch (error) {
    await request(streamPath(name), {}, { method: "DELETE" });
    throw error;
  }
}

function optionField([name, label, list], options) {
  const entries = Object.entries({ "": "As the file shows", ...list });
  const items = entries.map(([value, text]) =>
    el("option", { value, selected: value === options[name] }, text),
  );
  const input = list ? el("select", { name }, items) : el("input", { name, value: options[name] });
  return el("label", {}, label, input);
}

function retryForm(file, options, error) {
  const onsubmit = (event) => {
    event.preventDefault();
    upload(file, Object.fromEntries(new FormData(event.target)));
  };
  // The server ends its message with the options that would settle it: (try ?a=b or ?c=d).
  const [reason, tries] = error.message.split(/ \(try (\?\S+(?: or \?\S+)*)\)$/);
  const fixButton = (query) => {
    const [[name, value]] = new URLSearchParams(query);
    const [, label, list] = OPTIONS.find(([known]) => known === name);
    const isList = name === "category" || name === "ignore";
    const more = isList && options[name] ? `${options[name]},${value}` : value;
    const onclick = () => upload(file, { ...options, [name]: more });
    return el("button", { type: "button", onclick }, `${label}: ${list?.[value] ?? value}`);
  };
  const settable = error.status === 422;
  return el(
    "form",
    { onsubmit },
    el("p.problem", { role: "alert" }, reason),
    tries && el("div.fixes", {}, tries.split(" or ").map(fixButton)),
    settable &&
      el(
        "div.options",
        {},
        OPTIONS.map((option) => optionField(option, options)),
      ),
    el(
      "footer",
      {},
      el("button", { type: "button", onclick: () => dialog.close() }, "Cancel"),
      el("button.primary", {}, "Try again"),
    ),
  );
}

export async function upload(file, options = {}) {
  const say = (title, body) => {
    dialog.replaceChildren(el("h2", { id: "upload-title" }, title), body);
    if (!dialog.open) dialog.showModal();
  };
  say(`Scoring ${file.name}`, el("progress", { "aria-label": "Scoring" }));
  try {
    location.hash = await send(file, options);
    dialog.close();
  } catch (error) {
    say(`${file.name} was not scored`, retryForm(file, options, error));
    dialog.querySelector("button.primary").focus();
  }
}

export function acceptDrops() {
  const veil = document.getElementById("drop-veil");
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    veil.hidden = false;
  });
  veil.addEventListener("dragleave", () => (veil.hidden = true));
  addEventListener("drop", async (event) => {
    const files = [...event.dataTransfer.files];
    veil.hidden = true;
    if (files.length) event.preventDefault();
    for (const file of files) {
      await upload(file);
      if (dialog.open) break;
    }
  });
}
