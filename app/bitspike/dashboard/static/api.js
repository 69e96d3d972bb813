// The server's API. Addresses are relative, so that the dashboard works under a proxy's prefix.

const KEY_ITEM = "bitspike-key";
let clockOffset = 0;

export class ApiError extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export const apiKey = {
  get: () => sessionStorage.getItem(KEY_ITEM) ?? localStorage.getItem(KEY_ITEM),
  set: (key, remember) => (remember ? localStorage : sessionStorage).setItem(KEY_ITEM, key),
  forget: () => [sessionStorage, localStorage].forEach((storage) => storage.removeItem(KEY_ITEM)),
};

/** Unix seconds by the server's clock, which stamped the arrivals that are compared with it. */
export const now = () => Date.now() / 1000 + clockOffset;

export const streamPath = (name, route = "") => `v1/streams/${encodeURIComponent(name)}${route}`;

export function queryString(query) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export async function request(path, query = {}, options = {}) {
  const headers = new Headers(options.headers);
  const key = apiKey.get();
  // A header holds bytes, so a key outside ASCII goes as its UTF-8.
  if (key)
    headers.set("Authorization", `Bearer ${String.fromCharCode(...new TextEncoder().encode(key))}`);
  const response = await fetch(path + queryString(query), { ...options, headers }).catch(
    (error) => {
      throw error.name === "AbortError" ? error : new ApiError(0, "The server cannot be reached");
    },
  );
  const offset = Date.parse(response.headers.get("Date")) / 1000 - Date.now() / 1000;
  clockOffset = Math.abs(offset) > 10 ? offset : 0;
  if (response.ok) return response.status === 204 ? null : response.json();
  const problem = await response.json().catch(() => ({}));
  throw new ApiError(response.status, problem.detail ?? `The server answered ${response.status}`);
}
