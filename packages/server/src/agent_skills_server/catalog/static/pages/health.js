// Health, of everything or of one skill: what is wrong, then the charts, then the details.

import { api } from "../api.js";
import { h } from "../dom.js";
import { chart } from "../ops/chart.js";
import { live, region } from "../ops/live.js";
import { address, facts, heading, link, menu, remember, section } from "../ops/parts.js";
import { failureList, percent, rate, trouble } from "../ops/trouble.js";
import { skillLink } from "../router.js";
import { badge, duration, table } from "../ui.js";

const WINDOWS = [["900", "Last 15 minutes"], ["3600", "Last hour"], ["21600", "Last 6 hours"], ["86400", "Last 24 hours"]];
const REFRESH = 5;
const ROWS = 15;

const number = (value) => value.toLocaleString("en");
const took = (seconds) => (seconds !== null && seconds < 0.0001 ? "<0.1 ms" : duration(seconds));

export async function render(context) {
  const { name } = context.params;
  const { controls, body } = await watch(name, context);
  const about = name ? ["Of ", link(skillLink(name), name), ". ", h("a", { href: "#/health" }, "See all skills")] : [];
  const words = name ? h("span", {}, ...about) : "What is wrong now, and how calls have gone.";
  return h("div", { class: "ops" }, heading("Health", words, ...controls), ...body);
}

/** The Health tab of a skill's page. */
export async function skillHealth(name, context) {
  const { controls, body } = await watch(name, context);
  return h("div", { class: "ops" }, h("div", { class: "ops-controls" }, ...controls), ...body);
}

async function watch(skill, { query, signal }) {
  let span = WINDOWS.some(([value]) => value === query.get("window")) ? query.get("window") : "3600";
  const href = (name) => address(`#/health/${encodeURIComponent(name)}`, { window: span });
  const [wrong, totals, failures, states] = [region(), region(), region(), region({ class: "ops" })];
  const charts = makeCharts(signal);
  const { status, refresh } = await live({
    load: () => api(address("/v1/catalog/health", { skill, window: span }), { signal }),
    show(health) {
      wrong.show(trouble(health, href));
      totals.show(summary(health, skill));
      for (const each of charts) each.show(health.series, health.step);
      failures.show(failureList(health.failures, Boolean(skill) && health.skills.length === 1));
      states.show((!skill || health.skills.length > 1) && skillTable(health.skills, href), packageTable(health.packages));
    },
    pause: () => REFRESH,
    signal,
  });
  const choice = menu("Window", WINDOWS, span, (value) => {
    span = value;
    remember({ window: span });
    refresh();
  });
  const traffic = section("Traffic", totals, h("div", { class: "charts" }, ...charts));
  return { controls: [status, choice], body: [wrong, traffic, failures, states] };
}

function makeCharts(signal) {
  const latency = ["p50", "p95"].map((name, at) => ({ name, tone: at ? "dashed" : "accent", value: (point) => point[name] }));
  return [
    { title: "Calls", lines: [{ name: "calls", tone: "accent", value: ({ calls }) => calls }], format: number, least: 2, bars: true },
    { title: "Error rate", lines: [{ name: "errors", tone: "bad", value: rate }], format: percent, least: 0.1 },
    { title: "Latency", lines: latency, format: (seconds) => (seconds ? took(seconds) : "0"), least: 0.002 },
  ].map((options) => chart({ ...options, signal }));
}

function summary({ series, skills }, single) {
  const sum = (rows, field) => rows.reduce((total, row) => total + row[field], 0);
  const [calls, errors] = [sum(series, "calls"), sum(series, "errors")];
  const own = single && skills.length === 1 && skills[0]; // A contract has one entry for each implementation.
  return facts([
    ["Calls", number(calls)],
    ["Errors", calls ? `${number(errors)} (${percent(errors / calls)})` : "0"],
    ["p50", own && took(own.p50)],
    ["p95", own && took(own.p95)],
    ["In flight", number(sum(skills, "in_flight"))],
    ["Breaker", own && breaker(own)],
  ]);
}

function breaker(skill) {
  return badge(skill.breaker, skill.breaker === "open" ? "bad" : "neutral");
}

function skillTable(skills, href) {
  const isOpen = (skill) => Number(skill.breaker === "open");
  const active = skills.filter((skill) => skill.calls || skill.in_flight || isOpen(skill));
  const rows = active
    .sort((a, b) => isOpen(b) - isOpen(a) || b.errors - a.errors || b.calls - a.calls)
    .map((skill) => [
      link(href(skill.name), skill.name),
      number(skill.calls),
      skill.calls ? percent(rate(skill)) : "–",
      took(skill.p50),
      took(skill.p95),
      number(skill.in_flight),
      breaker(skill),
    ]);
  if (!rows.length) return section("Skills", h("p", { class: "muted" }, "No skill was called in this window."));
  return section("Skills", ...folded(["Skill", "Calls", "Error rate", "p50", "p95", "In flight", "Breaker"], rows));
}

function packageTable(packages) {
  const rows = packages
    .toSorted((a, b) => (b.state.worker_deaths ?? -1) - (a.state.worker_deaths ?? -1))
    .map(({ name, version, isolation, state }) => [
      link(address("#/", { package: name }), name),
      version,
      isolation,
      state.workers === undefined ? "–" : state.workers ? `${state.workers} running` : "idle",
      state.worker_deaths ? badge(number(state.worker_deaths), "bad") : String(state.worker_deaths ?? "–"),
    ]);
  return rows.length && section("Packages", ...folded(["Package", "Version", "Isolation", "Workers", "Crashes"], rows));
}

function folded(headings, rows) {
  const more = rows.slice(ROWS);
  const rest = more.length ? [h("details", {}, h("summary", {}, `${number(more.length)} more`), table(headings, more))] : [];
  return [table(headings, rows.slice(0, ROWS)), ...rest];
}
