// Chooses the page. A page is a function of its signal, which aborts when the page is left;
// it returns its `node`, its `title` and, if it has parameters, a way to `refresh`.

import { currentAddress } from "./address.js";
import { apiKey, request } from "./api.js";
import { poll } from "./live.js";
import { addPage } from "./pages/add.js";
import { incidentsPage } from "./pages/incidents.js";
import { keyPage } from "./pages/key.js";
import { overviewPage } from "./pages/overview.js";
import { streamPage } from "./pages/stream.js";
import { followTheme } from "./theme.js";
import { acceptDrops } from "./upload.js";

const MOST_COUNTED = 99;
const main = document.querySelector("main");
const openCount = document.getElementById("open-count");
const forgetKey = document.getElementById("forget-key");
let shown = null;

function pageAt(path, signal) {
  if (path === "/incidents") return incidentsPage(signal);
  if (path === "/add") return addPage();
  const name = path.match(/^\/streams\/(.+)/s)?.[1];
  return name ? streamPage(decoded(name), signal) : overviewPage(signal);
}

function decoded(name) {
  try {
    return decodeURIComponent(name);
  } catch {
    return name;
  }
}

async function countOpenIncidents(signal) {
  const query = { status: "open", limit: MOST_COUNTED + 1 };
  const { incidents } = await request("v1/incidents", query, { signal });
  openCount.hidden = !incidents.length;
  openCount.textContent = incidents.length > MOST_COUNTED ? `${MOST_COUNTED}+` : incidents.length;
  openCount.title = "Open incidents";
  openCount.classList.toggle(
    "critical",
    incidents.some((one) => one.severity === "critical"),
  );
}

function show({ refused = false } = {}) {
  const { path } = currentAddress();
  const locked = (refused || "needsKey" in document.body.dataset) && !apiKey.get();
  if (!locked && shown?.path === path) return shown.page.refresh?.();
  shown?.leaving.abort();
  const leaving = new AbortController();
  const page = locked ? keyPage(refused, show) : pageAt(path, leaving.signal);
  if (!locked) poll(3, leaving.signal, () => countOpenIncidents(leaving.signal));
  document.title = `${page.title} · bitspike`;
  forgetKey.hidden = !apiKey.get();
  openCount.hidden ||= locked;
  for (const link of document.querySelectorAll(".bar nav a")) {
    link.ariaCurrent = link.hash === `#${path.replace(/streams\/.*/s, "")}` ? "page" : null;
  }
  main.replaceChildren(page.node);
  (main.querySelector(".key input") ?? (shown && main))?.focus({ preventScroll: true });
  scrollTo(0, 0);
  shown = { path: locked ? null : path, page, leaving };
}

function lock(refused) {
  apiKey.forget();
  shown.path = null;
  show({ refused });
}

forgetKey.onclick = () => lock(false);
addEventListener("unauthorized", () => lock(true));
addEventListener("hashchange", () => show());
followTheme(document.getElementById("theme"));
acceptDrops();
show();
