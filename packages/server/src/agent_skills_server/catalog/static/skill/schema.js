// A schema as a table. Nested fields are indented under a row that folds them.
import { h } from "../dom.js";
import { table } from "../ui.js";
import { Reader } from "./fields.js";

const OPEN_ROWS = 60; // Past this many rows, nested fields start folded.
const OPEN_DEPTH = 3;

const literal = (value) => h("code", { class: "literal" }, JSON.stringify(value));

function details(field) {
  const notes = [
    field.choices?.length > 1 && h("span", {}, "One of ", field.choices.map((choice) => [literal(choice), " "])),
    field.default != null && h("span", {}, "Default ", literal(field.default)),
    ...field.notes.map((note) => h("span", {}, note)),
  ].filter(Boolean);
  return [field.description && h("p", {}, field.description), notes.length > 0 && h("div", { class: "notes" }, notes)];
}

/** A field's row, followed by those of its unfolded fields. */
function rows(field, depth, view) {
  const name = field.label ? h("span", { class: "muted" }, field.label) : h("code", {}, field.name);
  const nested = field.children.length > 0;
  const open = nested && depth < OPEN_DEPTH && (view.rows += field.children.length) <= OPEN_ROWS;
  const below = () => field.children.flatMap((child) => rows(child(), depth + 1, view));
  const fold = nested && h("button", { class: "fold", "aria-expanded": open, onclick: toggle }, name);
  const mark = view.mark(field);
  const row = h("tr", { "data-depth": depth },
    h("td", {}, h("div", { class: "field-name" }, fold || name, mark && h("span", { class: "mark" }, mark))),
    h("td", { class: "field-type" }, field.type),
    h("td", {}, details(field)));
  row.style.setProperty("--depth", depth);

  function toggle() {
    const opening = fold.getAttribute("aria-expanded") === "false";
    fold.setAttribute("aria-expanded", opening);
    if (opening) row.after(...below());
    else while (Number(row.nextElementSibling?.dataset.depth) > depth) row.nextElementSibling.remove();
  }

  return [row, ...(open ? below() : [])];
}

/** `none` is what to say of a schema with no fields. With `marksRequired`, required fields say so. */
export function schemaTable(schema, { none, marksRequired = false }) {
  const whole = new Reader(schema).read();
  if (whole.children.length === 0 && ["object", "any"].includes(whole.type)) {
    return h("p", { class: "muted" }, schema.additionalProperties === false ? none : "No fields are declared.");
  }
  const fields = schema.type === "array" || whole.children.length === 0
    ? [{ ...whole, label: "The value" }]
    : whole.children.map((child) => child());
  const view = { rows: fields.length, mark: (field) => marksRequired && field.required === true && "required" };
  const element = table(["Field", "Type", "Description"], fields.flatMap((field) => rows(field, 0, view)));
  element.classList.add("schema");
  return element;
}
