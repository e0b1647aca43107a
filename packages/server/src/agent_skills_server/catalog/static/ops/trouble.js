// What is wrong now, worst first, and the latest failures of each skill.

import { h } from "../dom.js";
import { badge, count } from "../ui.js";
import { errorLine, facts, link, section, when } from "./parts.js";

const HIGH_ERROR_RATE = 0.05;
const FIRST = 8;

export const rate = ({ calls, errors }) => (calls ? errors / calls : null);
export const percent = (share) => `${Number((share * 100).toPrecision(3))}%`;

/** `href(name)` is the address of a skill's health. */
export function trouble({ problems, packages, skills, failures }, href) {
  const latest = new Map(failures.toSorted((a, b) => a.t - b.t).map((failure) => [failure.skill, failure]));
  const summary = (skill) => {
    const last = latest.has(skill.name) ? ` The last was ${latest.get(skill.name).kind}.` : "";
    return `${skill.errors.toLocaleString("en")} of ${count(skill.calls, "call")} failed.${last}`;
  };
  const named = ({ name }) => link(href(name), name);
  const open = skills.filter(({ breaker }) => breaker === "open");
  const failing = skills.filter((skill) => skill.breaker !== "open" && rate(skill) >= HIGH_ERROR_RATE);
  const crashing = packages.filter(({ state }) => state.worker_crashes);
  const items = [
    ...problems.map((problem) => item("Failed to load", "bad", problem.package, problem.reason)),
    ...open.map((skill) => item("Breaker open", "bad", named(skill), `Calls are refused for now. ${summary(skill)}`)),
    ...crashing.map(({ name, state }) =>
      item("Worker crashed", "bad", name, `${count(state.worker_crashes, "worker")} died since a call last succeeded.`),
    ),
    ...failing
      .sort((a, b) => b.errors - a.errors)
      .map((skill) => item(`${percent(rate(skill))} errors`, "warn", named(skill), summary(skill))),
  ];
  if (!items.length) {
    const words = `No load failure, open breaker or crashed worker, and no error rate of ${percent(HIGH_ERROR_RATE)} or more.`;
    return h("ul", { class: "card trouble" }, item("Healthy", "good", "", words));
  }
  const more = items.splice(FIRST);
  const rest = more.length ? [h("details", {}, h("summary", {}, `${more.length} more`), h("ul", {}, ...more))] : [];
  return section("Needs attention", h("div", { class: "card trouble" }, h("ul", {}, ...items), ...rest));
}

function item(state, tone, name, words) {
  const text = h("div", { class: "trouble-text" }, name && h("strong", { class: "mono" }, name), h("p", { class: "muted" }, words));
  return h("li", {}, h("div", {}, badge(state, tone)), text);
}

/** The failures by skill, the latest first. Those of a single skill are not folded. */
export function failureList(failures, single) {
  const groups = Map.groupBy(failures.toSorted((a, b) => b.t - a.t), ({ skill }) => skill);
  const folds = [...groups].map(([skill, own]) => {
    const list = h("ul", {}, ...own.map(failureItem));
    if (single) return list;
    const latest = h("span", { class: "muted" }, ` ${count(own.length, "failure")}, last ${own[0].kind} `, when(own[0].t));
    return h("details", { "data-key": `failures ${skill}` }, h("summary", {}, h("span", { class: "mono" }, skill), latest), list);
  });
  const none = h("p", { class: "muted" }, "No failure is on record.");
  return section("Latest failures", folds.length ? h("div", { class: "card failures" }, ...folds) : none);
}

function failureItem(failure) {
  const id = (text) => text && h("code", { class: "whole" }, text);
  const about = [["When", when(failure.t)], ["Caller", failure.caller], ["Call id", id(failure.call_id)], ["Trace id", id(failure.trace_id)]];
  return h("li", {}, errorLine({ kind: failure.kind, message: failure.message ?? "Another caller's call. An admin sees its message." }), facts(about));
}
