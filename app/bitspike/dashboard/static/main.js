// Chooses the page. A page is a function of its signal, which aborts when the page is left;
// it returns its `node`, its `title` and, if it has parameters, a way to `refresh`.

import { currentAddress, zoomOut } from "./address.js";
import { apiKey, mayWrite, queryString, request, server } from "./api.js";
import { poll } from "./live.js";
import { addPage } from "./pages/add.js";
import { incidentsPage } from "./pages/incidents.js";
import { keyPage } from "./pages/key.js";
import { mutesPage } from "./pages/mutes.js";
import { overviewPage } from "./pages/overview.js";
import { situationPage } from "./pages/situation.js";
import { situationsPage } from "./pages/situations.js";
import { streamPage } from "./pages/stream.js";
import { streamsPage } from "./pages/streams.js";
import { followTheme } from "./theme.js";
import { followTime } from "./time.js";
import { acceptDrops, accountForInterrupted } from "./uploads/queue.js";

const MOST_COUNTED = 99;
const LISTS = {
  situations: situationsPage,
  streams: streamsPage,
  incidents: incidentsPage,
  mutes: mutesPage,
  add: () => addPage(),
};
const ITEMS = { situations: situationPage, streams: streamPage };
const main = document.querySelector("main");
const openCount = document.getElementById("open-count");
const forgetKey = document.getElementById("forget-key");
let shown = null;
let asking = null;

function pageAt(path, signal) {
  const [, section = "", item] = path.match(/^\/([^/]*)(?:\/(.+)?)?$/s) ?? [];
  if (item && Object.hasOwn(ITEMS, section))
    return { section, ...ITEMS[section](decoded(item), signal) };
  if (Object.hasOwn(LISTS, section)) return { section, ...LISTS[section](signal) };
  return { section: "", ...overviewPage(signal) };
}

function decoded(name) {
  try {
    return decodeURIComponent(name);
  } catch {
    return name;
  }
}

async function countOpenSituations(signal, title) {
  const query = { status: "open", limit: MOST_COUNTED + 1 };
  const { situations } = await request("v1/situations", query, { signal });
  const text = situations.length > MOST_COUNTED ? `${MOST_COUNTED}+` : situations.length;
  const isCritical = situations.some((one) => one.severity === "critical");
  openCount.hidden = !text;
  openCount.textContent = text;
  openCount.classList.toggle("critical", isCritical);
  document.title = text ? `(${text}) ${title}` : title;
}

function show({ anew = false, refused = false } = {}) {
  const { path, query } = currentAddress();
  // Only the list of streams is sorted and paged, and such addresses of it have been shared.
  if (path === "/" && (query.sort || query.page)) {
    history.replaceState(null, "", `#/streams${queryString(query)}`);
    return show({ anew, refused });
  }
  const place = query.page ?? query.before;
  if (!anew && shown.path === path) {
    if (place !== shown.place) scrollTo(0, 0);
    shown.place = place;
    return shown.page.refresh?.();
  }
  shown?.leaving.abort();
  const leaving = new AbortController();
  const page = server.access ? pageAt(path, leaving.signal) : keyPage(refused, enter);
  const title = (document.title = `${page.title} · bitspike`);
  if (server.access) poll(3, leaving.signal, () => countOpenSituations(leaving.signal, title));
  else openCount.hidden = true;
  forgetKey.hidden = !apiKey.get();
  document.getElementById("add-link").hidden = server.access === "read";
  for (const link of document.querySelectorAll(".bar nav a"))
    link.ariaCurrent = link.hash === `#/${page.section}` ? "page" : null;
  main.replaceChildren(page.node);
  (main.querySelector(".key input") ?? (shown && main))?.focus({ preventScroll: true });
  scrollTo(0, 0);
  shown = { path, place, page, leaving };
}

/** Ask what the key may do, for as long as it takes, and then show the page. */
function enter() {
  shown?.leaving.abort();
  if (asking) return;
  const { signal } = (asking = new AbortController());
  poll(1, signal, async () => {
    Object.assign(server, await request("static/state.json", {}, { signal }));
    asking.abort();
    asking = null;
    const refused = !server.access && Boolean(apiKey.get());
    if (refused) apiKey.forget();
    show({ anew: true, refused });
    if (mayWrite()) accountForInterrupted();
  });
}

forgetKey.onclick = () => {
  apiKey.forget();
  enter();
};
addEventListener("unauthorized", enter);
addEventListener("hashchange", () => shown && show());
addEventListener("keydown", ({ key, target }) => {
  if (key === "Escape" && !target.matches("input, select") && !document.querySelector(":modal"))
    zoomOut();
});
followTheme(document.getElementById("theme"));
followTime(document.getElementById("zone"), () => shown && show({ anew: true }));
acceptDrops();
enter();
