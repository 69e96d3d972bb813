// Is anything wrong? Open situations, then the fleet's surprise and what changed in a span of it.

import { addressWith, chosen, currentAddress } from "../address.js";
import { now, queryString, request, server } from "../api.js";
import { el, showOnly, update } from "../dom.js";
import { count, counted } from "../format.js";
import { poll } from "../live.js";
import { filter, searchBox } from "../panels/search.js";
import { situationList } from "../panels/situation.js";
import { StreamList } from "../panels/stream_list.js";
import { SurpriseChart } from "../panels/surprise.js";
import { Suspects } from "../panels/suspects.js";
import { ago, clock, duration } from "../time.js";
import { addPage } from "./add.js";

const MOST_OPEN = 100;
const MOST_SHOWN = 8;
const RESOLVED_SHOWN = 3;
const STREAMS_SHOWN = 10;
const MUTES_COUNTED = 3;
const LATELY = 300;
const HOUR = 3600;
const GROUPINGS = { "By job": "job", "By instance": "instance" };
const LENGTHS = { "15 min": "900", "1 h": "3600", "6 h": "21600", "24 h": "86400" };
const CAVEATS = { silent: "with no data", skipping: "skipping samples", warming_up: "warming up" };

function chosenSpan() {
  const { from, to } = currentAddress().query;
  return Number(from) < Number(to) ? [Number(from), Number(to)] : null;
}

/** It is green only if rows are arriving and being judged. */
function verdict(open, census, search, isAllMuted) {
  const many = open.length === MOST_OPEN ? "+" : "";
  const isCritical = open.some(({ severity }) => severity === "critical");
  const what = `${count(open.length)}${many} open situation${open.length === 1 ? "" : "s"}`;
  if (open.length) return [isCritical ? "critical" : "warning", search ? `${what} found` : what];
  if (search) return ["unsure", "No open situation matches"];
  if (census.silent === census.streams) return ["unsure", "No data is arriving"];
  if (census.silent + census.warming_up === census.streams) return ["unsure", "Warming up"];
  if (isAllMuted) return ["unsure", "Everything is muted"];
  if (census.skipping === census.streams) return ["unsure", "Samples are being skipped"];
  return ["normal", "No open situations"];
}

/** Whether one of the newest mutes covers every stream. */
async function mutesAll(mutes, census, get) {
  const newest = mutes.toSorted((a, b) => b.created_at - a.created_at).slice(0, MUTES_COUNTED);
  const reach = ({ pattern }) => get("v1/streams", { match: pattern, limit: 1 });
  return (await Promise.all(newest.map(reach))).some(({ total }) => total >= census.streams);
}

function coverage(census, present) {
  const link = (kind, href, text) => el(`a.badge.${kind}`, { href, "data-key": kind }, text);
  const caveat = ([state, text]) =>
    census[state] > 0 && link(state, `#/streams?state=${state}`, `${count(census[state])} ${text}`);
  return [
    el("span.hint", {}, `${counted(census.streams, "stream")} · last row `, ago(census.arrived_at)),
    Object.entries(CAVEATS).map(caveat),
    present.length > 0 && link("muted", "#/mutes", counted(present.length, "mute")),
  ];
}

function section(title, href, linkText, ...body) {
  const heading = el("header", {}, el("h2", {}, title), el("a.link", { href }, linkText));
  return el("section.block", { "aria-label": title }, heading, body);
}

/** The worst come first, and among equals those that nobody has taken on. */
const urgency = (one) =>
  2 * (one.severity === "critical") + !one.acknowledged_at - 4 * (one.feedback === "false_alarm");

function surprisePanel(signal) {
  const [chart, suspects] = [new SurpriseChart(signal), new Suspects(signal)];
  const [controls, hint, changedTitle, none] = [
    el("div.controls"),
    el("p.hint"),
    el("header"),
    el("p.hint"),
  ];
  const node = el(
    "section.card",
    { "aria-label": "Surprise", hidden: true },
    el("header.toolbar", {}, el("div", {}, el("h2", {}, "Surprise"), hint), controls),
    chart.node,
  );
  const changed = el("section.card", { "aria-label": "What changed", hidden: true });
  changed.append(changedTitle, none, suspects.node);

  const refreshChart = poll(5, signal, async () => {
    const { search, by = "job" } = currentAddress().query;
    const length = chosen("last", Object.values(LENGTHS));
    const read = (query) => request("v1/surprise", { search, by, ...query }, { signal });
    let surprise = await read();
    if (surprise.times.length && length && Number(length) !== HOUR) {
      const to = surprise.times.at(-1) + surprise.step;
      surprise = await read({ from: to - length, to });
    }
    node.hidden = !surprise.times.length;
    if (node.hidden) return;
    const end = Math.ceil(surprise.times.at(-1) + surprise.step);
    const lately = el(
      "a.link",
      { href: addressWith({ from: end - LATELY, to: end }) },
      "the last five minutes",
    );
    update(
      hint,
      `Bits in each ${duration(surprise.step)}. Drag over any span to see what changed then, or see `,
      lately,
      ".",
    );
    update(
      controls,
      filter("Group", "by", GROUPINGS, by),
      filter("Length", "last", LENGTHS, length ?? String(HOUR)),
    );
    chart.show(surprise, by, chosenSpan());
  });

  let shownSpan;
  const refreshSuspects = poll(10, signal, async () => {
    const span = chosenSpan();
    changed.hidden = !span;
    if (!span) return;
    const [from, to] = span;
    const query = { from, to, search: currentAddress().query.search };
    const found = await request("v1/suspects", query, { signal });
    const close = el(
      "a.button",
      { href: addressWith({ from: null, to: null, all: null }) },
      "Close",
    );
    changedTitle.className = "toolbar";
    update(changedTitle, el("h2", {}, "What changed from ", clock(from), " to ", clock(to)), close);
    const isLost = found.kept_since !== null && from < found.kept_since;
    update(
      none,
      !found.suspects.length && "Nothing stands out. ",
      isLost && ["Only changes since ", clock(found.kept_since), " are kept."],
    );
    const showing = suspects.show(found.suspects, { from, to, fill: "span" });
    if (shownSpan !== String(span)) changedTitle.scrollIntoView({ block: "nearest" });
    shownSpan = String(span);
    await showing;
  });
  return { nodes: [node, changed], refresh: () => [refreshChart(), refreshSuspects()] };
}

export function overviewPage(signal) {
  const get = (path, query) => request(path, query, { signal });
  const [heading, covered, openBox, resolvedBox] = [
    el("div"),
    el("div.badges"),
    el("div"),
    el("div"),
  ];
  const [streams, allStreams] = [new StreamList(), el("a.link")];
  const surprise = surprisePanel(signal);
  const search = searchBox(signal, "Search");
  const content = el(
    "div.stack",
    {},
    el("div.title", {}, el("div.verdict", {}, heading, covered), search),
    openBox,
    surprise.nodes,
    el(
      "section.block",
      { "aria-label": "Streams" },
      el("header", {}, el("h2", {}, "Most surprising streams"), allStreams),
      streams.node,
    ),
    resolvedBox,
  );
  const welcome = addPage("No streams yet").node;
  const compiling = el(
    "p.notice",
    {},
    "The server is compiling its models, on this first run only. Streams will appear when it has finished.",
  );
  const node = el("div");

  const refreshSituations = poll(2, signal, async () => {
    if (!server.compiled) Object.assign(server, await get("static/state.json"));
    if (!server.compiled) return showOnly(node, compiling);
    const { search } = currentAddress().query;
    const [{ situations: open }, { situations: resolved }, census, { mutes }] = await Promise.all([
      get("v1/situations", { status: "open", search, limit: MOST_OPEN }),
      get("v1/situations", { status: "resolved", search, limit: RESOLVED_SHOWN }),
      get("v1/states"),
      get("v1/mutes"),
    ]);
    const first = open.toSorted((a, b) => urgency(b) - urgency(a)).slice(0, MOST_SHOWN);
    const [openList, resolvedList] = await Promise.all(
      [first, resolved].map((some) => situationList(some, signal)),
    );
    const present = mutes.filter((mute) => mute.starts_at <= now() && now() < mute.ends_at);
    const isAllMuted = !open.length && !search && (await mutesAll(present, census, get));
    const [kind, text] = verdict(open, census, search, isAllMuted);
    const listed = (status) => `#/situations${queryString({ status, search })}`;
    const rest =
      open.length > first.length &&
      el("div.pager", {}, el("a.button", { href: listed("open") }, "All open situations"));
    update(heading, el(`h1.${kind}`, {}, text));
    update(covered, coverage(census, present));
    update(openBox, open.length > 0 && openList, rest);
    update(
      resolvedBox,
      resolved.length > 0 &&
        section("Lately resolved", listed("resolved"), "All resolved", resolvedList),
    );
    showOnly(node, census.streams || open.length ? content : welcome);
  });

  const refreshStreams = poll(3, signal, () => {
    const { search } = currentAddress().query;
    return streams.load({ search, sort: "surprise", limit: STREAMS_SHOWN }, signal, (total) => {
      allStreams.href = `#/streams${queryString({ search })}`;
      update(allStreams, search ? `All ${count(total)} found` : `All ${count(total)}`);
    });
  });
  const refresh = () => [refreshSituations(), refreshStreams(), surprise.refresh()];
  return { node, title: "Now", refresh };
}
