// The search box, and the other controls of a list. Each keeps its state in the address.

import { addressWith, chosen, currentAddress } from "../address.js";
import { choices, el } from "../dom.js";

const TYPING_PAUSE = 200;
const FIRST_PAGE = { page: null, before: null };
const FILTERS = {
  status: { "Any state": undefined, Open: "open", Resolved: "resolved" },
  severity: { "Any severity": undefined, Critical: "critical", Warning: "warning" },
};

export function searchBox(signal, label) {
  let timer;
  const oninput = () => {
    clearTimeout(timer);
    const search = () =>
      signal.aborted || location.replace(addressWith({ search: input.value, ...FIRST_PAGE }));
    timer = setTimeout(search, TYPING_PAUSE);
  };
  const input = el("input.search", {
    type: "search",
    placeholder: 'Search: disk*, host=web-7, up{job="api"}',
    "aria-label": label,
    title: "Press / to search",
    maxlength: 1024,
    spellcheck: "false",
    autocapitalize: "off",
    value: currentAddress().query.search,
    oninput,
  });
  const focusOnSlash = (event) => {
    if (event.key !== "/" || event.target.matches("input, textarea")) return;
    event.preventDefault();
    input.select();
  };
  let searched = currentAddress().query.search ?? "";
  const followAddress = () => {
    const search = currentAddress().query.search ?? "";
    if (search !== searched && document.activeElement !== input) input.value = search;
    searched = search;
  };
  addEventListener("keydown", focusOnSlash, { signal });
  addEventListener("hashchange", followAddress, { signal });
  return input;
}

/** `options` has each link's text and value. */
export function filter(label, name, options, current = chosen(name, Object.values(options))) {
  const link = ([text, value]) => [
    text,
    addressWith({ [name]: value, ...FIRST_PAGE }),
    value === current,
  ];
  return choices(label, Object.entries(options).map(link));
}

/** For incidents and situations: what the address asks for, and the links that change it. */
export function eventFilters() {
  const { search, before } = currentAddress().query;
  const [names, query] = [Object.keys(FILTERS), { search, before }];
  for (const name of names) query[name] = chosen(name, Object.values(FILTERS[name]));
  return { query, links: names.map((name) => filter(name, name, FILTERS[name])) };
}

export function olderPager(label, before, next) {
  const link = (text, changes) =>
    el("a.button", { href: addressWith(changes), "data-key": text }, text);
  return el(
    "nav.pager",
    { "aria-label": label },
    Boolean(before) && link("Newest", { before: null }),
    next && link("Older", { before: next }),
  );
}
