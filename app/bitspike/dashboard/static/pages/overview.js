// Every stream, the most surprising first. The server searches, sorts and pages.

import { addressWith, currentAddress, streamAddress } from "../address.js";
import { now, request } from "../api.js";
import { choices, el, update } from "../dom.js";
import { ago, count, counted, figure, fixed } from "../format.js";
import { poll } from "../live.js";
import { Sparklines } from "../panels/sparkline.js";
import { statusBadge, streamName } from "../panels/status.js";
import { addPage } from "./add.js";

const PAGE_SIZE = 25;
const FULL_METER_BITS = 32;
const TYPING_PAUSE = 200;
const SORTS = { surprise: "Surprise", recent: "Recent", name: "Name" };

function latest({ fields }) {
  const values = Object.values(fields);
  return values.length === 1
    ? figure(values[0].observed)
    : el("span.dim", {}, counted(values.length, "field"));
}

function streamRow(stream, sparklines) {
  const { name, incident, surprise } = stream;
  const width = `${Math.min(100, (100 * surprise) / FULL_METER_BITS)}%`;
  const meter = el(
    `span.meter.${incident?.severity ?? "calm"}`,
    {},
    el("span", { style: { width } }),
  );
  const link = el(
    "a.whole-row",
    { href: streamAddress(name, { field: incident?.field }) },
    streamName(name),
  );
  return el(
    "tr",
    { "data-key": name },
    el("td.name", {}, link, incident && el("p.hint", {}, incident.explanation)),
    el("td", {}, statusBadge(stream)),
    el("td.surprise", {}, el("div", {}, meter, fixed(surprise))),
    el("td.wide-only", {}, sparklines.of(name)),
    el("td.number.wide-only", {}, latest(stream)),
    el("td.number.wide-only", {}, count(stream.n)),
    el("td.number.dim.wide-only", {}, ago(stream.arrived_at, now())),
  );
}

function table(streams, sparklines) {
  const meaning = "The highest score of the last 5 to 10 minutes: rarer than 1 in 2^score";
  const head = el(
    "tr",
    {},
    el("th", {}, "Stream"),
    el("th", {}, "State"),
    el("th.surprise", { title: meaning }, "Surprise"),
    el("th.wide-only", {}, "Recent rows"),
    ["Latest", "Rows", "Last row"].map((text) => el("th.number.wide-only", {}, text)),
  );
  const rows = streams.map((stream) => streamRow(stream, sparklines));
  return el("table.list", {}, el("thead", {}, head), el("tbody", {}, rows));
}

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

function searchBox(signal) {
  let timer;
  const oninput = () => {
    clearTimeout(timer);
    const search = () =>
      signal.aborted || location.replace(addressWith({ search: input.value, page: null }));
    timer = setTimeout(search, TYPING_PAUSE);
  };
  const input = el("input.search", {
    type: "search",
    placeholder: "Search streams (press /)",
    "aria-label": "Search streams",
    maxlength: 1024,
    oninput,
  });
  const focusOnSlash = (event) => {
    if (event.key !== "/" || event.target.matches("input")) return;
    event.preventDefault();
    input.select();
  };
  addEventListener("keydown", focusOnSlash, { signal });
  return input;
}

export function overviewPage(signal) {
  const [heading, sorts, list, foot] = [el("h1"), el("div"), el("div.card.flush"), el("div")];
  const [search, skipped, node] = [searchBox(signal), el("p.hint"), el("div")];
  const listing = el("div", {}, el("div.title", {}, heading, search, sorts), list, foot);
  const welcome = addPage("No streams yet").node;
  const compiling = el(
    "p.notice",
    { hidden: true },
    "The server is compiling its models, on this first run only. Streams will appear when it has finished.",
  );
  welcome.prepend(compiling);
  const sparklines = new Sparklines(signal);

  const refresh = poll(2, signal, async () => {
    const { query } = currentAddress();
    const sort = Object.hasOwn(SORTS, query.sort) ? query.sort : "surprise";
    const page = Math.min(Math.max(parseInt(query.page) || 1, 1), 1e6);
    const wanted = { search: query.search, sort, offset: (page - 1) * PAGE_SIZE, limit: PAGE_SIZE };
    const { streams, total } = await request("v1/streams", wanted, { signal });
    if (page > 1 && !streams.length) return location.replace(addressWith({ page: null }));
    const view = total || query.search || document.activeElement === search ? listing : welcome;
    if (node.firstChild !== view) node.replaceChildren(view, skipped);
    if (view === welcome)
      compiling.hidden = (await request("static/state.json", {}, { signal })).compiled;
    if (document.activeElement !== search) search.value = query.search ?? "";
    update(heading, "Streams ", el("span.dim", {}, count(total)));
    const sortLink = ([by, text]) => [text, addressWith({ sort: by, page: null }), by === sort];
    update(sorts, choices("Order", Object.entries(SORTS).map(sortLink)));
    update(foot, pager(page, total));
    const nothing = el("p.nothing", {}, "No stream’s name holds those words.");
    const draw = () => update(list, total ? table(streams, sparklines) : nothing);
    draw();
    sparklines.load(streams, draw);
  });
  poll(15, signal, async () =>
    update(skipped, skippedNote(await request("v1/ingest", {}, { signal }))),
  );
  return { node, title: "Streams", refresh };
}
