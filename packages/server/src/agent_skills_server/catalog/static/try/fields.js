// A labelled field for any schema: it picks the control, and shows the faults that belong to it.
import { h } from "../dom.js";
import { listGroup, objectGroup, optionalGroup, unionGroup } from "./groups.js";
import { choiceInput, fileInput, jsonInput, numberInput, textInput } from "./inputs.js";
import { bestShape, choicesOf, fits, limitsOf, shapesOf } from "./shapes.js";

const DEEPEST = 24;
let count = 0;

/** The control for one shape. What no other control can hold is edited as JSON, so nothing is lost. */
export function control(shape, spot) {
  if (spot.depth > DEEPEST || (spot.value !== undefined && !fits(shape, spot.value))) return jsonInput(shape, spot);
  if (shape["x-file"]) return fileInput(shape, spot);
  if (choicesOf(shape)) return choiceInput(shape, spot);
  if (shape.type === "string") return textInput(shape, spot);
  if (shape.type === "integer" || shape.type === "number") return numberInput(shape, spot);
  if (shape.type === "array") return listGroup(shape, spot);
  if (shape.type !== "object") return jsonInput(shape, spot);
  return shape.properties && !spot.required ? optionalGroup(shape, spot) : objectGroup(shape, spot);
}

/**
 * `spot` is {name, value, required, depth, form}, and may have `actions` to show beside the label.
 * `read()` notes what is wrong in `form.faults`. `blame(fault)` takes the server's words, less this field's place.
 */
export function field(node, spot) {
  const all = shapesOf(node, spot.form.schema);
  const shapes = all.length > 1 ? all.filter((shape) => shape.type !== "null") : all;
  const nullable = shapes.length < all.length;
  const inner = { ...spot, value: nullable && spot.value === null ? undefined : spot.value, required: spot.required && !nullable };
  const union = shapes.length > 1 && (inner.value === undefined || bestShape(shapes, inner.value) >= 0);
  const held = union ? unionGroup(shapes, inner) : control(shapes.length === 1 ? shapes[0] : {}, inner);

  const id = `try-${++count}`;
  const about = shapes.length === 1 ? shapes[0] : node;
  const description = about["x-file"] ? node.description?.replace(/^A file: name with.*/, "") : about.description;
  const hint = h("p", { id: `${id}-hint`, class: "try-hint" }, [description, limitsOf(about)].filter(Boolean).join(" "));
  const error = h("p", { id: `${id}-error`, class: "try-error" });
  const label = h(held.input ? "label" : "span", { id: `${id}-label`, class: "try-name" }, spot.name);
  const body = h("div", { class: "try-body" }, held.element);
  const isNull = h("input", { type: "checkbox", "aria-label": `Send null for ${spot.name}`, onchange: () => (body.hidden = isNull.checked) });
  body.hidden = isNull.checked = nullable && spot.value === null;
  const head = h("div", { class: "try-head" }, label);
  if (spot.required && !spot.actions) head.append(h("span", { class: "try-required" }, "required"));
  head.append(h("span", { class: "try-tools" }, ...(nullable ? [h("label", { class: "try-null" }, isNull, "null")] : []), ...(spot.actions ?? [])));
  const element = h("div", { class: "try-field" }, head, hint, ...(held.input && !union ? [body, error] : [error, body]));

  const target = held.input ?? element;
  target.id = id;
  target.setAttribute("aria-describedby", `${hint.id} ${error.id}`);
  if (held.input) {
    label.htmlFor = id;
    if (inner.required) target.setAttribute("aria-required", "true");
  } else {
    Object.assign(element, { role: "group", tabIndex: -1 }).setAttribute("aria-labelledby", label.id);
  }
  function clear() {
    error.textContent = "";
    target.removeAttribute("aria-invalid");
  }
  function fail(text) {
    error.append(error.textContent && "\n", text);
    target.setAttribute("aria-invalid", "true");
    spot.form.faults.push({ clear, focus: () => (body.hidden ? isNull : target).focus() });
  }
  element.addEventListener("input", clear);

  function read() {
    if (isNull.checked) return null;
    try {
      const value = held.read();
      if (value === undefined && spot.required && (spot.actions || !spot.form.draft)) fail(nullable ? "Give a value, or tick null." : "This is required.");
      return value;
    } catch (fault) {
      return void fail(fault.message);
    }
  }
  function blame(fault) {
    if (body.hidden || !held.blame?.(fault)) fail(fault.replace(/^(: |\.)/, ""));
    return true;
  }
  return { element, label, read, blame };
}
