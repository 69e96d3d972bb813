// Keeping a page current, and saying so when it is not.

import { ApiError } from "./api.js";

const troubles = new Map();
// A slow answer lengthens the pause, so that open pages never keep a busy server busier.
const REST_PER_WORK = 5;
const LONGEST_PAUSE = 30_000;
const OVERDUE = 6000;

function showTrouble(task, text) {
  if (text) troubles.set(task, text);
  else troubles.delete(task);
  const banner = document.getElementById("trouble");
  const [first = ""] = troubles.values();
  banner.hidden = !first;
  if (banner.textContent !== first) banner.textContent = first;
  document.body.classList.toggle("out-of-date", Boolean(first));
}

const outOfDate = (reason) => `${reason}. Retrying; what is shown may be out of date.`;

/** Have every panel read again what it shows. */
export const announceChange = () => dispatchEvent(new Event("changed"));

/** Run a task now and then repeatedly, while the tab is visible. Returns a way to run it sooner. */
export function poll(seconds, signal, task) {
  let timer;
  let running = false;
  let wanted = false;

  async function run() {
    wanted = running;
    if (running || signal.aborted) return;
    clearTimeout(timer);
    running = true;
    const started = performance.now();
    const warn = () =>
      signal.aborted || showTrouble(task, outOfDate("The server is not answering"));
    timer = setTimeout(warn, OVERDUE);
    let rest = 0;
    try {
      await task();
      const work = performance.now() - started;
      // After an outage, the wait says nothing of how busy the server is now.
      if (!troubles.has(task)) rest = Math.min(REST_PER_WORK * work, LONGEST_PAUSE);
      showTrouble(task, null);
    } catch (error) {
      if (signal.aborted) return;
      showTrouble(task, error.status === 422 ? error.message : outOfDate(error.message));
      if (error.status === 401) dispatchEvent(new Event("unauthorized"));
      if (!(error instanceof ApiError)) reportError(error);
    }
    clearTimeout(timer);
    running = false;
    if (wanted) run();
    else timer = setTimeout(runIfVisible, Math.max(seconds * 1000, rest));
  }

  const runIfVisible = () => document.hidden || run();
  document.addEventListener("visibilitychange", runIfVisible, { signal });
  addEventListener("changed", run, { signal });
  signal.addEventListener("abort", () => showTrouble(task, null));
  queueMicrotask(run);
  return run;
}
