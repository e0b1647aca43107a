// Requests to the server, as the person who is signed in.
import { headers as credentials } from "./session.js";

export class ApiError extends Error {
  constructor(status, outcome, message) {
    super(outcome?.error?.message ?? message);
    this.status = status;
    this.kind = outcome?.error?.kind ?? "unavailable";
    this.outcome = outcome;
  }
}

/** The response, whatever its status. A 401 also raises "signedout" on the window. */
export async function request(path, options = {}) {
  let response;
  try {
    response = await fetch(path, { ...options, headers: { ...credentials(), ...options.headers } });
  } catch (error) {
    if (options.signal?.aborted) throw error;
    throw new ApiError(0, null, "The server did not answer. Check that it is running, and your connection.");
  }
  if (response.status === 401) dispatchEvent(new Event("signedout"));
  return response;
}

/** Sends `body` as JSON and returns the reply's JSON, or throws an ApiError. */
export async function api(path, { method, body, headers, signal, reviver } = {}) {
  const sends = body !== undefined;
  const response = await request(path, {
    method: method ?? (sends ? "POST" : "GET"),
    body: sends ? JSON.stringify(body) : undefined,
    headers: { ...(sends && { "Content-Type": "application/json" }), ...headers },
    signal,
  });
  if (response.ok) return JSON.parse(await response.text(), reviver);
  const outcome = await response.json().catch(() => null); // A proxy's error page is not JSON.
  throw new ApiError(response.status, outcome, `The server answered with status ${response.status}.`);
}

/** A reviver that keeps the digits of an integer that a JavaScript number would round. */
export function exactIntegers(_, value, { source } = {}) {
  return typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? JSON.rawJSON(source) : value;
}
