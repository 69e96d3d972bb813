// The form with which a person says how a file is to be read.

import { queryString } from "../api.js";
import { el } from "../dom.js";

const OPTIONS = [
  ["time", "Time column"],
  ["ignore", "Columns to ignore"],
  ["category", "Columns of labels"],
  ["missing", "Text that means missing"],
  ["dates", "Dates like 01/02/2024", { dmy: "Day first", mdy: "Month first", ymd: "Year first" }],
  ["decimal", "Decimal mark", { point: "Point", comma: "Comma" }],
  ["separator", "Separator"],
  ["header", "Line of the header"],
  ["encoding", "Encoding"],
  ["sheet", "Sheet"],
];
const REPEATABLE = ["ignore", "category", "missing"];

/** The same for options that mean the same. */
export const signature = (options) =>
  queryString(Object.fromEntries(OPTIONS.map(([name]) => [name, options[name]])));

function input(name, list, value) {
  if (REPEATABLE.includes(name)) {
    const rows = Math.max(value?.length ?? 0, 1);
    return el("textarea", { name, rows, placeholder: "One to a line" }, value?.join("\n"));
  }
  if (!list) return el("input", { name, value });
  const entries = Object.entries({ "": "As the file shows", ...list });
  const option = ([each, text]) => el("option", { value: each, selected: each === value }, text);
  return el("select", { name }, entries.map(option));
}

/** With the file's `columns`, the time is chosen from among them. */
export function optionFields(options, columns = []) {
  const names = [...columns.map(({ name }) => name), options.time].filter(Boolean);
  const times = columns.length > 0 && Object.fromEntries(names.map((name) => [name, name]));
  const field = ([name, label, list]) =>
    el("label", {}, label, input(name, name === "time" ? times : list, options[name]));
  return el("div.options", {}, OPTIONS.map(field));
}

export function optionsOf(form) {
  const read = ([name, text]) => [
    name,
    REPEATABLE.includes(name) ? text.split(/\r?\n/).filter(Boolean) : text,
  ];
  return Object.fromEntries([...new FormData(form)].map(read));
}

/** One of the server's suggestions, as a button's text and the options that it leads to. */
export function withFix(options, [name, value]) {
  const [, label, list] = OPTIONS.find(([known]) => known === name);
  const more = REPEATABLE.includes(name) ? [...new Set([...(options[name] ?? []), value])] : value;
  return [`${label}: ${list?.[value] ?? value}`, { ...options, [name]: more }];
}
