// JSON that a person must be able to trust: no character is invisible.

const UNSEEN = /(?![\n ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]/gu;

/** Indented JSON, with escapes for characters that would hide or reorder text. */
export function showExactly(value) {
  const escape = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value, null, 2).replace(UNSEEN, (found) => found.split("").map(escape).join(""));
}
