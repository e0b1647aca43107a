// The list of skills, drawn a page at a time, and the arrow keys that walk it.
import { h } from "../dom.js";
import { ago, badge, count, effectBadge } from "../ui.js";
import { errorRate, isFailing } from "./filters.js";

const PAGE = 50;

function row(skill) {
  const percent = `${Math.round(errorRate(skill) * 100)}% errors`;
  return h("li", {}, h("a", { class: "result", href: skill.link },
    h("div", { class: "result-main" },
      h("div", { class: "row" },
        h("span", { class: "result-name mono" }, skill.name),
        effectBadge(skill.effect),
        skill.kind !== "skill" && badge(skill.kind, "accent"),
        skill.deprecated && badge("deprecated", "warn"),
        skill.needs_settings && badge("needs settings", "warn"),
        isFailing(skill) && badge(percent, "bad"),
        !skill.may_call && badge("view only")),
      h("p", { class: "result-summary muted" }, skill.summary)),
    h("div", { class: "result-fact" }, h("span", {}, skill.package), h("span", { class: "muted" }, skill.version)),
    h("div", { class: "result-fact" },
      skill.calls ? h("span", {}, count(skill.calls, "call")) : h("span", { class: "muted" }, "No calls"),
      skill.last_called != null && h("span", { class: "muted" }, ago(skill.last_called)))));
}

export function resultList(skills) {
  const list = h("ul", { class: "results", "aria-label": "Skills" });
  const more = h("button", { class: "button more", onclick: () => extend().firstChild.focus() });

  function extend() {
    const rows = skills.slice(list.children.length, list.children.length + PAGE).map(row);
    list.append(...rows);
    const left = skills.length - list.children.length;
    more.hidden = left === 0;
    more.textContent = `Show more (${left.toLocaleString("en")} left)`;
    return rows[0];
  }

  extend();
  return h("div", { class: "stack" }, list, more);
}

/** Up and Down move between the search box and the results. */
export function walk(event, box, results) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  const stops = [box, ...results.querySelectorAll(".result, .more:not([hidden])")];
  const place = stops.indexOf(event.target);
  if (place < 0) return;
  event.preventDefault();
  stops[place + step]?.focus();
}
