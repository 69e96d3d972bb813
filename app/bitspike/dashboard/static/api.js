// The server's API. Addresses are relative, so that the dashboard works under a proxy's prefix.

const KEY_ITEM = "bitspike-key";
const PATIENCE = 30_000;
let clockOffset = 0;

export class ApiError extends Error {
  constructor(status, detail, fixes = []) {
    super(detail);
    Object.assign(this, { status, fixes });
  }
}

export const apiKey = {
  get: () => sessionStorage.getItem(KEY_ITEM) ?? localStorage.getItem(KEY_ITEM),
  set: (key, remember) => (remember ? localStorage : sessionStorage).setItem(KEY_ITEM, key),
  forget: () => [sessionStorage, localStorage].forEach((storage) => storage.removeItem(KEY_ITEM)),
};

/** What the server last said of itself, and of what this key may do. */
export const server = { compiled: true, access: null };
export const mayWrite = () => server.access === "write";

/** Unix seconds by the server's clock, which stamped the arrivals that are compared with it. */
export const now = () => Date.now() / 1000 + clockOffset;

export const streamPath = (name, route = "") => `v1/streams/${encodeURIComponent(name)}${route}`;
export const situationPath = (id, route = "") => `v1/situations/${encodeURIComponent(id)}${route}`;

/** An array repeats its parameter. */
export function queryString(query) {
  const given = Object.entries(query)
    .flatMap(([name, values]) => [values].flat().map((value) => [name, value]))
    .filter(([, value]) => value != null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

/** As fetch's options, and `json` for a body. A connection may hang for ever, so a request that
 * has a `signal` gives up in the end, unless it is `patient`. */
export async function request(path, query = {}, { json, patient, ...options } = {}) {
  const headers = new Headers(options.headers);
  const key = apiKey.get();
  // A header holds bytes, so a key outside ASCII goes as its UTF-8.
  if (key)
    headers.set("Authorization", `Bearer ${String.fromCharCode(...new TextEncoder().encode(key))}`);
  if (json) {
    headers.set("Content-Type", "application/json");
    options.body = JSON.stringify(json);
  }
  if (options.signal && !patient)
    options.signal = AbortSignal.any([options.signal, AbortSignal.timeout(PATIENCE)]);
  const lost = () => Promise.reject(new ApiError(0, "The server cannot be reached"));
  const asked = Date.now();
  const response = await fetch(path + queryString(query), { ...options, headers }).catch(lost);
  // A reply that was long in coming says little of the server's clock.
  if (Date.now() - asked < 1000) {
    const offset = Date.parse(response.headers.get("Date")) / 1000 - Date.now() / 1000;
    clockOffset = Math.abs(offset) > 10 ? offset : 0;
  }
  if (response.ok) return response.status === 204 ? null : response.json().catch(lost);
  const { detail, fixes } = await response.json().catch(() => ({}));
  throw new ApiError(response.status, detail ?? `The server answered ${response.status}`, fixes);
}

/** For a promise's `catch`: null if the server answered with one of these statuses. */
export function nullIf(...statuses) {
  return (error) => (statuses.includes(error.status) ? null : Promise.reject(error));
}
