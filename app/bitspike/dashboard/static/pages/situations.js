// Every situation, the most recently opened first.

import { request } from "../api.js";
import { el, update } from "../dom.js";
import { poll } from "../live.js";
import { eventFilters, olderPager, searchBox } from "../panels/search.js";
import { situationList } from "../panels/situation.js";

const PAGE_SIZE = 25;

export function situationsPage(signal) {
  const [controls, list] = [el("div.controls"), el("div")];
  const search = searchBox(signal, "Search situations");
  const title = el("div.title", {}, el("h1", {}, "Situations"), search, controls);
  const refresh = poll(2, signal, async () => {
    const { query, links } = eventFilters();
    update(controls, links);
    const wanted = { ...query, limit: PAGE_SIZE };
    const { situations, next } = await request("v1/situations", wanted, { signal });
    const filtered = Object.values(query).some(Boolean);
    const nothing = filtered ? "No situation matches." : "No situations so far.";
    update(
      list,
      situations.length
        ? await situationList(situations, signal)
        : el("p.card.nothing", {}, nothing),
      olderPager("Pages of situations", query.before, next),
    );
  });
  return { node: el("div", {}, title, list), title: "Situations", refresh };
}
