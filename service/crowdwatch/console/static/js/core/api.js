// Calls to the public API, and the session that they are made in.

import { Cell } from "./cell.js";

const ROLES = ["viewer", "operator", "admin"];

/** `{name, role, csrf_token}`; null when signed out, and undefined until that is known. */
export const session = new Cell(undefined);

export const may = (role) => ROLES.indexOf(session.value?.role) >= ROLES.indexOf(role);

let serverClockMs = Date.now() - performance.now();

/** The server's time in milliseconds, to a second or so. The browser's own may be far off. */
export const serverNow = () => serverClockMs + performance.now();

/** A problem document. `status` is 0 when no answer came. */
export class Problem extends Error {
  constructor(status, detail, errors = []) {
    super(detail);
    Object.assign(this, { status, errors });
  }
}

/** A tag for paths, which encodes what is put into them. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/** Adds the parameters that have a value. */
export function withQuery(address, parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value != null && value !== "");
  return given.length ? `${address}?${new URLSearchParams(given)}` : address;
}

export async function request(method, address, body, timeoutS = 45) {
  const sentIn = session.value;
  const headers = { "X-CSRF-Token": sentIn?.csrf_token ?? "" };
  if (body !== undefined) headers["Content-Type"] = "application/json";
  let response;
  try {
    const signal = AbortSignal.timeout(timeoutS * 1000);
    response = await fetch(address, { method, headers, body: JSON.stringify(body), signal });
  } catch {
    throw new Problem(0, "The server does not answer.");
  }
  serverClockMs = Date.parse(response.headers.get("date")) - performance.now() || serverClockMs;
  if (response.ok) return response;
  if (response.status === 401 && session.value === sentIn) session.set(null);
  const problem = await response.json().catch(() => ({}));
  const detail = problem.detail ?? `The server answered ${response.status}.`;
  throw new Problem(response.status, detail, problem.errors);
}

export async function send(method, address, body, timeoutS) {
  const response = await request(method, address, body, timeoutS);
  return response.status === 204 ? null : response.json();
}

export const get = (address, timeoutS = 20) => send("GET", address, undefined, timeoutS);
export const post = (address, body) => send("POST", address, body);
export const remove = (address) => send("DELETE", address);

/** The items of every page of a list. */
export async function getAll(address, parameters = {}, timeoutS = undefined) {
  const items = [];
  let cursor = null;
  do {
    const page = await get(withQuery(address, { ...parameters, cursor }), timeoutS);
    items.push(...page.items);
    cursor = page.next;
  } while (cursor);
  return items;
}
