import { badge, el } from "../dom.js";

export function statusBadge({ incident, ready, warm_up: warmUp }) {
  if (incident) return badge(incident.severity);
  return ready ? badge("normal") : badge("learning", `learning ${Math.floor(100 * warmUp)}%`);
}

/** A metric's labels recede behind its name. */
export function streamName(name) {
  const [metric, labels] = name.split(/(?<=.)(\{.*\})$/s);
  return [metric, labels && el("span.labels", {}, labels)];
}
