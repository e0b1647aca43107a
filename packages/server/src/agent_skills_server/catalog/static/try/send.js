// One call over the wire, with its events as they arrive.
import { request } from "../api.js";
import { parse } from "./json.js";

/** The call's outcome. Throws if none came, and then nobody knows whether the skill ran. */
export async function send({ ref, body, dry, key, token }, signal, on) {
  const headers = { "content-type": "application/json", accept: "text/event-stream" };
  if (key) headers["idempotency-key"] = key;
  if (token) headers["approval-token"] = token;
  const reply = await request(`/v1/skills/${ref}${dry ? "?dry_run=true" : ""}`, { method: "POST", body, headers, signal });
  const type = reply.headers.get("content-type") ?? "";
  if (type.startsWith("text/event-stream")) {
    for await (const [event, data] of events(reply.body)) {
      if (event === "outcome") return parse(data);
      on[event]?.(data);
    }
    throw new Error("The reply was cut off.");
  }
  const outcome = type.startsWith("application/json") ? parse(await reply.text()) : undefined;
  if (!outcome?.error?.kind) throw new Error(`Something other than the server answered, with status ${reply.status}.`);
  return outcome;
}

async function* events(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let [event, partial] = ["", ""];
  for (let chunk; !(chunk = await reader.read()).done; ) {
    const lines = chunk.value.split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop();
    for (const line of lines) {
      if (line.startsWith("event: ")) event = line.slice(7);
      else if (line.startsWith("data: ")) yield [event, line.slice(6)];
    }
  }
}
