// The snippets of a skill, with a tab for each language and a choice of example.
import { h } from "../dom.js";
import { code } from "../ui.js";
import { outline, snippets } from "./snippets.js";

export function usage(skill, ref) {
  const inputs = skill.examples.length > 0 ? skill.examples.map((example) => example.input) : [outline(skill.input_schema)];
  const written = inputs.map((input) => snippets(ref, input, location.origin));
  const languages = Object.keys(written[0]);
  const panel = h("div", { id: "snippet", class: "stack tight", role: "tabpanel" });
  const tabs = languages.map((name) => h("button", { role: "tab", "aria-controls": "snippet", onclick: () => pick(name) }, name));
  const example = h("select", { "aria-label": "Example", hidden: inputs.length < 2, onchange: () => draw() },
    skill.examples.map(({ description }, index) => h("option", { value: index }, description || `Example ${index + 1}`)));
  let language = languages.find((name) => name === localStorage.getItem("language")) ?? languages[0];

  function pick(name) {
    localStorage.setItem("language", (language = name));
    draw();
  }

  function draw() {
    for (const tab of tabs) {
      tab.setAttribute("aria-selected", tab.textContent === language);
      tab.tabIndex = tab.textContent === language ? 0 : -1;
    }
    const { hint, text } = written[Number(example.value)][language];
    const caveat = skill.examples.length === 0 && " The skill has no example, so fill in the values.";
    panel.setAttribute("aria-label", language);
    panel.replaceChildren(h("p", { class: "muted small" }, hint, caveat), code(text));
  }

  function onkeydown(event) {
    const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    if (!step) return;
    const next = tabs.at((languages.indexOf(language) + step) % tabs.length);
    next.focus();
    next.click();
  }

  draw();
  return h("div", { class: "stack usage" },
    h("div", { class: "row spread" }, h("div", { class: "tabs", role: "tablist", "aria-label": "Language", onkeydown }, tabs), example),
    panel);
}
