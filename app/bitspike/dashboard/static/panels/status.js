// A stream's state. It is green only if it is being watched, and nothing is wrong.

import { badge, el } from "../dom.js";
import { count } from "../format.js";
import { clock } from "../time.js";

export const mutedBadge = (until) => badge("muted", ["muted until ", clock(until)]);

function skippingBadge({ skipped }) {
  const reasons = Object.entries(skipped).map(([why, samples]) => `${count(samples)} ${why}`);
  return badge("skipping", "skipping samples", reasons.join(", ").replaceAll("_", " "));
}

/** The reasons that it may not alert just now. */
export function caveats(stream) {
  return [
    stream.silent && badge("silent", "no data", "Its next row is overdue"),
    stream.muted_until && mutedBadge(stream.muted_until),
    stream.skipping && skippingBadge(stream),
    !stream.ready && badge("warming", `warming up ${Math.floor(100 * stream.warm_up)}%`),
  ].filter(Boolean);
}

export function statusBadges(stream) {
  const badges = [stream.incident && badge(stream.incident.severity), ...caveats(stream)];
  return el("span.badges", {}, badges.some(Boolean) ? badges : badge("normal"));
}
