// The "Try it" tab: a form made from the skill's schema, and the result beside it.
import { request } from "../api.js";
import { h } from "../dom.js";
import { empty, failure } from "../ui.js";
import { caller } from "./caller.js";
import { editor } from "./editor.js";
import { button, meant } from "./inputs.js";
import { parse } from "./json.js";
import { panel } from "./panel.js";

export function tryIt(detail, context) {
  if (!detail.may_call) return empty("You may see this skill, but not call it", `Ask an admin for a grant to call ${detail.skill.name}.`);
  if (!JSON.rawJSON) return empty("This browser is too old for the form", "It would round large numbers. Update it, or use a snippet from the overview.");
  const element = h("div", { class: "try" }, h("p", { class: "muted" }, "Loading the form…"));
  build(detail, context).then(
    (parts) => element.replaceChildren(...parts),
    (error) => element.replaceChildren(failure(error)),
  );
  return element;
}

async function build(detail, { params, signal, me }) {
  const ref = encodeURIComponent(params.name ?? detail.skill.name);
  // Read again, since the numbers of examples and enums must keep every digit.
  const reply = await request(`/v1/skills/${ref}`, { signal });
  const skill = parse(await reply.text());
  if (!reply.ok) throw new Error(skill.error.message);

  const args = editor(skill.input_schema, signal);
  const result = panel();
  const run = h("button", { type: "submit", class: "button primary" }, skill.effect === "read" ? "Run" : "Review and run");
  const dryRun = button("Dry run", () => start(true));
  // Unlike `disabled`, this leaves the keyboard's focus where it is.
  const onBusy = (busy) => [run, dryRun].forEach((each) => each.setAttribute("aria-disabled", String(busy)));
  const start = caller({ skill, ref, args, result, signal, me, onBusy });

  const examples = skill.examples.map((example, at) => button(example.description || `Example ${at + 1}`, () => args.fill(example.input)));
  const form = h(
    "form",
    { class: "card try-form", novalidate: "", "aria-label": "Arguments", onsubmit: (event) => (event.preventDefault(), start(false)) },
    h("div", { class: "try-bar" }, h("h2", {}, "Arguments"), args.switcher),
    ...(examples.length ? [h("div", { class: "try-examples", role: "group", "aria-label": "Examples" }, h("span", { class: "muted" }, "Fill from"), ...examples)] : []),
    args.element,
    h("div", { class: "try-actions" }, run, dryRun, button("Clear", meant(() => args.fill({})), { class: "try-link" })),
  );
  return [form, result.element];
}
