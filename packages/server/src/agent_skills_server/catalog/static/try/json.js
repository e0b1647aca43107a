// JSON that keeps every digit: a number that JavaScript would round stays as the text it came as.

export const parse = (text) =>
  JSON.parse(text, (_, value, { source }) =>
    typeof value === "number" && String(value) !== source ? JSON.rawJSON(source) : value,
  );

export const pretty = (value) => JSON.stringify(value, null, 2);

/** A value on one line, and text without its quotes. */
export const plain = (value) => (typeof value === "string" ? value : JSON.stringify(value));

/** The name that JSON Schema has for a value's type. */
export function typeOf(value) {
  if (value === null) return "null";
  if (Array.isArray(value)) return "array";
  return JSON.isRawJSON(value) ? "number" : typeof value;
}

/** A copy of a list or an object with `change(child, key)` for each child. Anything else is left as it is. */
export function mapChildren(value, change) {
  if (Array.isArray(value)) return value.map(change);
  if (typeOf(value) !== "object") return value;
  return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, change(child, key)]));
}

export const own = (object, key) => (object && Object.hasOwn(object, key) ? object[key] : undefined);
