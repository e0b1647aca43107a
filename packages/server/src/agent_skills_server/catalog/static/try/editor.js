// The arguments of a call, edited as a form or as JSON.
import { h } from "../dom.js";
import { field } from "./fields.js";
import { objectGroup } from "./groups.js";
import { button } from "./inputs.js";
import { typeOf } from "./json.js";
import { secretKeeper, shapesOf } from "./shapes.js";

const REFUSAL = /^(?:[\w@]+: )?invalid input: /;
const NEXT_FAULT = /; (?=[^\s;][^;]*: |and \d+ more$)/;

export function editor(schema, signal) {
  const form = { schema, signal, faults: [], uploads: [] };
  const secrets = secretKeeper(schema);
  const shapes = shapesOf(schema, schema);
  const hasForm = shapes.length === 1 && shapes[0].type === "object";
  const holder = h("div", { class: "try-fields" });
  const views = { form: button("Form", () => turnTo("form")), json: button("JSON", () => turnTo("json")) };
  let view = hasForm ? "form" : "json";
  let root;

  function fill(value) {
    const spot = { form, depth: 0, required: true };
    root = view === "form"
      ? objectGroup(shapes[0], { ...spot, name: "arguments", value })
      : field({}, { ...spot, name: "Arguments as JSON", value: secrets.hide(value), actions: [] });
    holder.replaceChildren(root.element.childElementCount ? root.element : h("p", { class: "muted" }, "This skill takes no arguments."));
    for (const [name, each] of Object.entries(views)) each.setAttribute("aria-pressed", String(name === view));
  }

  /** The arguments, or undefined after showing what is wrong. A `draft` may lack what is required. */
  async function read(draft = false) {
    await Promise.all(form.uploads.splice(0));
    form.faults.splice(0).forEach((fault) => fault.clear());
    form.draft = draft;
    const value = root.read();
    if (!form.faults.length && typeOf(value ?? {}) !== "object") root.blame("The arguments are an object: {…}.");
    form.faults[0]?.focus();
    if (form.faults.length) return undefined;
    return view === "json" ? secrets.restore(value ?? {}) : value;
  }

  async function turnTo(wanted) {
    const value = wanted !== view && (await read(true));
    if (!value) return;
    view = wanted;
    fill(value);
  }

  /** Puts the faults of an `invalid_input` message, `place: fault; place: fault`, beside their fields. */
  function blame(message) {
    if (!REFUSAL.test(message)) return;
    for (const fault of message.replace(REFUSAL, "").split(NEXT_FAULT)) root.blame(`.${fault}`);
    form.faults[0]?.focus();
  }

  fill({});
  const switcher = h("div", { class: "try-switch", role: "group", "aria-label": "Edit as" }, ...(hasForm ? Object.values(views) : []));
  return { element: holder, switcher, fill, read, blame, hide: secrets.hide };
}
