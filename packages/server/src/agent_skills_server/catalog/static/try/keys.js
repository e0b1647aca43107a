// The idempotency keys of writes whose end is not known. They outlast a reload, so the same arguments get the same key.
import { typeOf } from "./json.js";

const sorted = (_, value) =>
  typeOf(value) === "object" ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;

/** Arguments may hold secrets, so only a short hash is stored. If two share it, the server refuses the second. */
function hash(text) {
  let sum = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) sum = Math.imul(sum ^ text.charCodeAt(at), 0x01000193);
  return sum >>> 0;
}

export function keyFor(ref, args) {
  const name = `write.v1.${ref}.${hash(JSON.stringify(args, sorted))}`;
  const random = () => [...crypto.getRandomValues(new Uint8Array(12))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  return {
    open: () => sessionStorage.getItem(name) !== null,
    take() {
      if (!this.open()) sessionStorage.setItem(name, `try-${random()}`);
      return sessionStorage.getItem(name);
    },
    close: () => sessionStorage.removeItem(name),
  };
}
