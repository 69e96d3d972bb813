// A situation in words, wherever it is shown.

import { situationActions } from "../actions/buttons.js";
import { situationAddress } from "../address.js";
import { nullIf, request, streamPath } from "../api.js";
import { badge, el } from "../dom.js";
import { count } from "../format.js";
import { ago, clock, duration } from "../time.js";
import { ending, explanation, severityBadge } from "./incident.js";
import { labelLinks, readable } from "./names.js";
import { mutedBadge } from "./status.js";

const MOST_ASKED_ABOUT = 8;
const VERDICTS = { false_alarm: "false alarm", real: "marked real" };

export function summaryOf({ summary, incident }) {
  return readable(incident ? explanation(incident, summary) : summary);
}

/** `mutedUntil` is that of its likeliest cause. */
export function situationBadges(situation, mutedUntil) {
  const { state, feedback, quieted_by: quietedBy } = situation;
  const acknowledged = situation.acknowledged_at;
  const earlier = quietedBy && { href: situationAddress(quietedBy), title: "So it told nobody" };
  return el(
    "span.badges",
    {},
    severityBadge(situation),
    state !== "open" && badge("resolved", ending(situation).toLowerCase()),
    acknowledged && badge("acknowledged", ["acknowledged ", clock(acknowledged)]),
    feedback && badge("feedback", VERDICTS[feedback]),
    earlier && el("a.badge.feedback.raised", earlier, "like an earlier false alarm"),
    mutedUntil && mutedBadge(mutedUntil),
  );
}

function lasted({ started_at: start, resolved_at: end }) {
  if (end === null) return [" · began ", ago(start)];
  return end > start && ` · lasted ${duration(end - start)}`;
}

function situationItem(situation, mutedUntil) {
  const { id, state, severity, series, labels } = situation;
  const link = el("a.whole-row", { href: situationAddress(id) }, summaryOf(situation));
  const when = [clock(situation.started_at), lasted(situation)];
  return el(
    `li.situation.${state === "open" ? severity : "past"}`,
    { "data-key": id },
    el(
      "div.meta",
      {},
      situationBadges(situation, mutedUntil),
      el("span.hint", {}, when, series > 1 && ` · ${count(series)} series`),
    ),
    el("p.summary", {}, link),
    labelLinks(labels, [], 4),
    situationActions(situation),
  );
}

export async function situationList(situations, signal) {
  async function mutedUntil({ state, suspects: [first] }, at) {
    if (state !== "open" || !first || at >= MOST_ASKED_ABOUT) return null;
    const stream = await request(streamPath(first.stream), {}, { signal }).catch(nullIf(404, 500));
    return stream?.muted_until;
  }
  const mutes = await Promise.all(situations.map(mutedUntil));
  const items = situations.map((situation, at) => situationItem(situation, mutes[at]));
  return el("ul.situations", {}, items);
}
