// What a page shows is all in its address, which can therefore be shared.

import { queryString } from "./api.js";

export function currentAddress() {
  const [path, search = ""] = (location.hash.slice(1) || "/").split(/\?(.*)/s);
  return { path, query: Object.fromEntries(new URLSearchParams(search)) };
}

/** A parameter as one of its legal values, in whatever case it was typed; or else undefined. */
export function chosen(name, values) {
  const given = currentAddress().query[name]?.toLowerCase();
  return values.find((value) => value === given);
}

/** This page's address with some parameters changed; null removes one. */
export function addressWith(changes) {
  const { path, query } = currentAddress();
  return `#${path}${queryString({ ...query, ...changes })}`;
}

export const streamAddress = (name, query = {}) =>
  `#/streams/${encodeURIComponent(name)}${queryString(query)}`;

export const situationAddress = (id) => `#/situations/${encodeURIComponent(id)}`;

/** Leave a zoom or a chosen span, and keep the rest of the view. */
export function zoomOut() {
  location.hash = addressWith({ from: null, to: null, row: null });
}
