// JSON that a person must be able to trust: no number is rounded, and no character is invisible.

const UNSEEN = /(?![\n ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]/gu;

/** Parses JSON, keeping the digits of each whole number that a double cannot hold. */
export function parseExactly(text) {
  return JSON.parse(text, (_, value, { source }) =>
    typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER ? JSON.rawJSON(source) : value,
  );
}

/** Indented JSON, with escapes for characters that would hide or reorder text. */
export function showExactly(value) {
  const escape = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value, null, 2).replace(UNSEEN, (found) => found.split("").map(escape).join(""));
}
