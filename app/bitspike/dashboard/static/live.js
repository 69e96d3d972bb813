// Keeping a page current.

import { ApiError } from "./api.js";

const troubles = new Map();
// A slow answer lengthens the pause, so that open pages never keep a busy server busier.
const REST_PER_WORK = 5;
const LONGEST_PAUSE = 30_000;

function showTrouble(task, error) {
  if (error) troubles.set(task, error);
  else troubles.delete(task);
  const banner = document.getElementById("trouble");
  const [first] = troubles.values();
  banner.hidden = !first;
  banner.textContent = first ? `${first.message}. Retrying; what is shown may be out of date.` : "";
}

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
    try {
      await task();
      showTrouble(task, null);
    } catch (error) {
      if (signal.aborted) return;
      if (error.status === 401) dispatchEvent(new Event("unauthorized"));
      else showTrouble(task, error);
      if (!(error instanceof ApiError)) reportError(error);
    }
    running = false;
    const rest = Math.min(REST_PER_WORK * (performance.now() - started), LONGEST_PAUSE);
    if (wanted) run();
    else timer = setTimeout(runIfVisible, Math.max(seconds * 1000, rest));
  }

  const runIfVisible = () => document.hidden || run();
  document.addEventListener("visibilitychange", runIfVisible, { signal });
  signal.addEventListener("abort", () => showTrouble(task, null));
  queueMicrotask(run);
  return run;
}
