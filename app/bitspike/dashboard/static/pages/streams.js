// Every stream, the most surprising first.

import { addressWith, chosen, currentAddress } from "../address.js";
import { request } from "../api.js";
import { el, update } from "../dom.js";
import { count } from "../format.js";
import { poll } from "../live.js";
import { filter, searchBox } from "../panels/search.js";
import { StreamList } from "../panels/stream_list.js";

const PAGE_SIZE = 25;
const SORTS = { Surprise: "surprise", Recent: "recent", Name: "name" };
const STATES = {
  All: undefined,
  "No data": "silent",
  Skipping: "skipping",
  "Warming up": "warming_up",
};

function pager(page, total) {
  const last = Math.ceil(total / PAGE_SIZE);
  const link = (text, to) =>
    el("a.button", { href: addressWith({ page: to > 1 ? to : null }), "data-key": text }, text);
  return (
    last > 1 &&
    el(
      "nav.pager",
      { "aria-label": "Pages of streams" },
      el("span.dim", {}, `Page ${count(page)} of ${count(last)}`),
      page > 1 && link("Previous", page - 1),
      page < last && link("Next", page + 1),
    )
  );
}

function skippedNote({ protocols }) {
  const skips = Object.entries(protocols).flatMap(([protocol, { skipped }]) =>
    Object.entries(skipped).map(
      ([reason, samples]) => samples > 0 && `${count(samples)} ${reason} (${protocol})`,
    ),
  );
  const listed = skips.filter(Boolean).join(", ").replaceAll("_", " ");
  return listed && `Samples skipped so far: ${listed}.`;
}

export function streamsPage(signal) {
  const [heading, controls, foot, skipped] = [
    el("h1", {}, "Streams"),
    el("div.controls"),
    el("div"),
    el("p.hint"),
  ];
  const list = new StreamList();
  const title = el("div.title", {}, heading, searchBox(signal, "Search streams"), controls);

  const refresh = poll(2, signal, () => {
    const { query } = currentAddress();
    const sort = chosen("sort", Object.values(SORTS)) ?? "surprise";
    const state = chosen("state", Object.values(STATES));
    const page = Math.min(Math.max(parseInt(query.page) || 1, 1), 1e6);
    const offset = (page - 1) * PAGE_SIZE;
    update(controls, filter("State", "state", STATES), filter("Order", "sort", SORTS, sort));
    return list.load(
      { search: query.search, state, sort, offset, limit: PAGE_SIZE },
      signal,
      (total) => {
        if (page > 1 && offset >= total) location.replace(addressWith({ page: null }));
        update(heading, "Streams ", el("span.dim", {}, count(total)));
        update(foot, pager(page, total));
      },
    );
  });
  poll(15, signal, async () =>
    update(skipped, skippedNote(await request("v1/ingest", {}, { signal }))),
  );
  return { node: el("div", {}, title, list.node, foot, skipped), title: "Streams", refresh };
}
