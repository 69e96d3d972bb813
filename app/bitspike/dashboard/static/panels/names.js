// A series' name as its metric and its labels, each label a link to all that shares it.

import { addressWith, currentAddress } from "../address.js";
import { queryString } from "../api.js";
import { el } from "../dom.js";
import { partsOf, selector } from "../selectors.js";
import { inViewerZone } from "../time.js";

const SEARCHABLE = ["/", "/situations", "/streams", "/incidents"];
const LEADING = ["instance", "pod", "host", "job"];
const LABELS_IN_A_LIST = 3;
const MOST_THAT_DIFFER = 4;
const KEPT_END = 7;
const LONGEST_SPOKEN = 60;
// The server cuts a very long one short.
const SPOKEN_LABELS = /\{(?=[\w.]+=")(?:[\w.]+="[^"…]*",?)*(?:\}|[^…]{0,200}…)/g;

/** A sentence of the server's, in the viewer's zone. Long labels are left to the links beside it. */
export const readable = (text) =>
  inViewerZone(text).replace(SPOKEN_LABELS, (all) => (all.length > LONGEST_SPOKEN ? "{…}" : all));

/** A page that has a search is narrowed, and any other leads to the streams. */
export function searchAddress(labels) {
  const [{ path, query }, term] = [currentAddress(), selector(labels)];
  if (!SEARCHABLE.includes(path)) return `#/streams${queryString({ search: term })}`;
  const search = query.search?.includes(term) ? query.search : `${query.search ?? ""} ${term}`;
  return addressWith({ search: search.trim(), page: null, before: null });
}

/** Pods differ at the end of their names, so a value that does not fit loses its middle. */
function labelLink(label, value, differs) {
  const [letters, text] = [[...value], `${label}=${value}`];
  const parts = [letters.slice(0, -KEPT_END), letters.slice(-KEPT_END)].map((part) =>
    part.join(""),
  );
  return el(
    differs ? "a.label.differs" : "a.label",
    { href: searchAddress({ [label]: value }), title: text, "aria-label": text },
    el("span", {}, el("span.dim", {}, `${label}=`), parts[0]),
    parts[1],
  );
}

const rank = (label) => (LEADING.includes(label) ? LEADING.indexOf(label) : LEADING.length);

export function labelLinks(labels, differing = [], most = Infinity) {
  const all = Object.keys(labels)
    .filter((label) => label !== "__name__")
    .sort((a, b) => differing.includes(b) - differing.includes(a) || rank(a) - rank(b));
  const shown = all.slice(0, most);
  const rest = all.slice(shown.length).map((label) => `${label}=${labels[label]}`);
  return el(
    "span.labels",
    {},
    shown.map((label) => labelLink(label, labels[label], differing.includes(label))),
    rest.length > 0 && el("span.hint", { title: rest.join("\n") }, `+${rest.length}`),
  );
}

/** A long name breaks after an underscore, and not within a word. */
export const breakable = (text) =>
  text.split(/(?<=[_:./])(?=\w)/).map((part, at) => (at ? [el("wbr"), part] : part));

/** Names the streams of one list, each with the labels that tell it from the others first. */
export function namer(listed) {
  const all = listed.map(({ name, stream, labels }) => partsOf(name ?? stream, labels));
  return ({ name, stream, labels: given }, href, kind = ".whole-row") => {
    const whole = name ?? stream;
    const { metric, labels } = partsOf(whole, given);
    const alike = all.filter((other) => other.metric === metric);
    const differingIn = (others) =>
      Object.keys(labels).filter((label) =>
        others.some((one) => label in one.labels && one.labels[label] !== labels[label]),
      );
    const differing = differingIn(alike).length ? differingIn(alike) : differingIn(all);
    const most = Math.min(Math.max(differing.length, LABELS_IN_A_LIST), MOST_THAT_DIFFER);
    const link = el(
      `a.metric${kind}`,
      { href, title: whole, "aria-label": whole },
      breakable(metric),
    );
    return el("div.series", {}, link, labelLinks(labels, differing, most));
  };
}
