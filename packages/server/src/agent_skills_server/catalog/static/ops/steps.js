// A run's steps, as a graph and as a list. Items, undos and inner steps belong to the step whose id their key starts with.

import { h } from "../dom.js";
import { skillLink } from "../router.js";
import { count, duration } from "../ui.js";
import { diagram } from "./diagram.js";
import { errorLine, link, statusBadge } from "./parts.js";

const URGENCY = ["waiting", "running", "failed", "succeeded", "skipped"];
const MOST = 200;

/** Each step of the flow with its records, and its state in a word (`status`) and in a line (`note`). */
export function groups(run) {
  const records = Map.groupBy(run.steps, ({ key }) => key.split(/[[/:]/)[0]);
  const planned = new Set(run.graph.map(({ id }) => id));
  const others = [...records].filter(([id]) => !planned.has(id)).map(([id, [{ skill }]]) => ({ id, skill, needs: [] }));
  const underWay = new Set(run.graph.filter(({ id }) => records.has(id)).flatMap(({ needs }) => needs));
  return [...run.graph, ...others].map((step) => {
    const all = records.get(step.id) ?? [];
    const items = all.filter(({ key }) => /^\[\d+\]$/.test(key.slice(step.id.length)));
    const own = all.filter(({ key }) => key === step.id).concat(items, all.filter(({ question }) => question));
    // A loop over no items leaves no record.
    const absent = run.status === "succeeded" || underWay.has(step.id) ? "no items" : run.outcome ? "not run" : "pending";
    const status = URGENCY.find((each) => own.some((record) => record.status === each)) ?? absent;
    const alike = items.filter((item) => item.status === status).length;
    const undone = all.some(({ key, status }) => key.endsWith(":undo") && status === "succeeded");
    const note = [alike ? `${alike} of ${count(items.length, "item")} ${status}` : status, undone && "undone"];
    return { ...step, records: all, status, note: note.filter(Boolean).join(", ") };
  });
}

/** `href(id)` is the address of a step. */
export function stepGraph(steps, href) {
  const nodes = steps.map(({ id, status, note }) => ({ id, label: id, note, kind: status.replace(" ", "-"), href: href(id) }));
  return diagram("Steps", nodes, steps.flatMap(({ id, needs }) => needs.map((from) => ({ from, to: id, kind: "needs" }))));
}

export function stepList(steps) {
  return h("ul", { class: "card steps" }, ...steps.map(stepItem));
}

function stepItem({ id, skill, status, records }) {
  const own = records.find(({ key }) => key === id);
  const urgency = (record) => URGENCY.indexOf(record.status);
  const inner = records
    .filter((record) => record !== own)
    .sort((a, b) => urgency(a) - urgency(b) || a.key.localeCompare(b.key, "en", { numeric: true }));
  const rows = inner.slice(0, MOST).map((record) => h("li", {}, ...describe(record)));
  if (inner.length > MOST) rows.push(h("li", { class: "muted" }, `and ${inner.length - MOST} more`));
  const tally = [...Map.groupBy(inner, (record) => record.status)].map(([word, alike]) => `${alike.length} ${word}`).join(", ");
  const fold = inner.length > 0 && h("details", {}, h("summary", {}, `${count(inner.length, "call")}: ${tally}`), h("ul", {}, rows));
  return h("li", { "data-key": `step ${id}`, tabindex: -1 }, ...describe({ ...own, key: id, skill, status }), fold);
}

function describe({ key, skill, status, started, ended, error, by }) {
  const notes = [by && `answered by ${by}`, started && ended && duration(ended - started)].filter(Boolean).join(" · ");
  const line = h(
    "div",
    { class: "step" },
    h("div", {}, statusBadge(status)),
    h("strong", { class: "mono" }, key),
    Boolean(skill) && link(skillLink(skill), skill),
    h("span", { class: "muted" }, notes),
  );
  return error ? [line, errorLine(error)] : [line];
}
