// What a page shows is all in its address, which can therefore be shared.

import { queryString } from "./api.js";

export function currentAddress() {
  const [path, search = ""] = (location.hash.slice(1) || "/").split(/\?(.*)/s);
  return { path, query: Object.fromEntries(new URLSearchParams(search)) };
}

/** This page's address with some parameters changed; null removes one. */
export function addressWith(changes) {
  const { path, query } = currentAddress();
  return `#${path}${queryString({ ...query, ...changes })}`;
}

export const streamAddress = (name, query = {}) =>
  `#/streams/${encodeURIComponent(name)}${queryString(query)}`;
