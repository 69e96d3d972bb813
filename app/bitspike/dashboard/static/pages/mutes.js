// All that keeps bitspike from paging: mutes and feedback, each with the way to undo it.

import { button, undoFeedback } from "../actions/buttons.js";
import { askToMute, unmute } from "../actions/mute.js";
import { situationAddress } from "../address.js";
import { now, queryString, request } from "../api.js";
import { badge, el, table, update } from "../dom.js";
import { figure } from "../format.js";
import { poll } from "../live.js";
import { readable } from "../panels/names.js";
import { mutedBadge } from "../panels/status.js";
import { clock } from "../time.js";

const PATTERN_SHOWN = 3;

function muteRow({ id, pattern, starts_at: start, ends_at: end, reason }) {
  const isOver = end <= now();
  const state = isOver
    ? badge("past", "ended")
    : start > now()
      ? badge("past", "planned")
      : mutedBadge(end);
  const link = el(
    "a.link",
    { href: `#/streams${queryString({ search: pattern })}` },
    el("code", {}, pattern),
  );
  return el(
    "tr",
    { "data-key": id },
    el("td", {}, state),
    el("td.what", {}, link, reason && el("p.hint", {}, reason)),
    el("td.dim", {}, clock(start), " to ", clock(end)),
    el(
      "td.controls",
      {},
      button(isOver ? "Remove" : "Unmute", () => unmute([id]), ".small"),
    ),
  );
}

function feedbackRow({ situation, verdict, summary, given_at: given, pattern }) {
  const part = ({ stream, direction, observed }) =>
    `${stream} ${direction}${observed === null ? "" : ` to ${figure(observed)}`}`;
  const more = pattern.length > PATTERN_SHOWN ? `, and ${pattern.length - PATTERN_SHOWN} more` : "";
  const quiets =
    verdict === "false_alarm" &&
    pattern.length > 0 &&
    `Does not page again unless clearly worse: ${pattern.slice(0, PATTERN_SHOWN).map(part).join("; ")}${more}`;
  return el(
    "tr",
    { "data-key": situation },
    el("td", {}, badge("feedback", verdict.replace("_", " "))),
    el(
      "td.what",
      {},
      el("a.link", { href: situationAddress(situation) }, readable(summary)),
      el("p.hint", {}, quiets),
    ),
    el("td.dim", {}, clock(given)),
    el(
      "td.controls",
      {},
      button("Undo", () => undoFeedback(situation), ".small"),
    ),
  );
}

function listing(title, action, headings, rows, nothing) {
  const body = rows.length
    ? table(".stacking", [...headings, ""], rows)
    : el("p.nothing", {}, nothing);
  return el(
    "section",
    { "aria-label": title },
    el("div.title", {}, el("h1", {}, title), action),
    el("div.card.flush", {}, body),
  );
}

export function mutesPage(signal) {
  const node = el("div.stack.roomy");
  poll(3, signal, async () => {
    const [{ mutes }, { feedback }] = await Promise.all(
      ["v1/mutes", "v1/feedback"].map((path) => request(path, {}, { signal })),
    );
    const overLast = (a, b) =>
      (a.ends_at <= now()) - (b.ends_at <= now()) || b.created_at - a.created_at;
    update(
      node,
      listing(
        "Mutes",
        button("New mute", () => askToMute()),
        ["State", "Pattern", "When"],
        mutes.sort(overLast).map(muteRow),
        "Nothing is muted.",
      ),
      listing(
        "Feedback",
        null,
        ["Verdict", "Situation", "Given"],
        feedback.map(feedbackRow),
        "No situation has been marked as a false alarm, or as real.",
      ),
    );
  });
  return { node, title: "Mutes" };
}
