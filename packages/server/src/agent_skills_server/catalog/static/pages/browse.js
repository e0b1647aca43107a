// Browse: search and filter the skills. The link always holds what is chosen.
import { api } from "../api.js";
import { FACETS, VIEWS, inView, search, withFacets } from "../browse/filters.js";
import { resultList, walk } from "../browse/results.js";
import { h } from "../dom.js";
import { browseLink, skillLink } from "../router.js";
import { count, empty, icon, notice } from "../ui.js";

const PAUSE = 180; // Milliseconds without typing before the server is asked.

/** In order of name, each with its link, which pins the major only where several are served. */
function listed(skills) {
  const majors = Map.groupBy(skills, (skill) => skill.name);
  return skills
    .map((skill) => ({ ...skill, link: skillLink(majors.get(skill.name).length > 1 ? skill.ref : skill.name) }))
    .sort((a, b) => a.name.localeCompare(b.name));
}

function facet(name, skills, chosen, choose) {
  const values = [...new Set([chosen, ...skills.flatMap(FACETS[name])])].filter(Boolean).sort();
  const label = name[0].toUpperCase() + name.slice(1);
  return h("select", { "aria-label": label, onchange: (event) => choose({ [name]: event.target.value }) },
    h("option", { value: "" }, `Any ${name}`),
    values.map((value) => h("option", { value, selected: value === chosen }, value)));
}

function loadProblems(problems) {
  if (problems.length === 0) return null;
  return h("p", { class: "load-problems", "data-tone": "warn" },
    `${count(problems.length, "package")} failed to load. `, h("a", { href: "#/health" }, "See why"));
}

export async function render({ query, signal }) {
  const catalog = await api("/v1/catalog", { signal });
  const skills = listed(catalog.skills);
  const head = h("div", { class: "row spread" },
    h("div", { class: "stack tight" },
      h("h1", {}, "Browse"), h("p", { class: "muted" }, "The skills, flows and contracts that you are granted.")),
    loadProblems(catalog.problems));
  if (skills.length === 0) {
    const hint = "Install a package with skctl install, or ask an admin to grant you some skills.";
    return h("div", { class: "stack loose" }, head, empty("No skills yet", hint));
  }

  const filters = Object.fromEntries(["q", ...Object.keys(FACETS), "show"].map((name) => [name, query.get(name) ?? ""]));
  if (!VIEWS.has(filters.show)) filters.show = "";
  let answer = { q: "", names: [] };
  let timer;

  const box = h("input", {
    id: "search", type: "search", value: filters.q, maxlength: 500, autocomplete: "off", spellcheck: "false",
    placeholder: "Search by name, or say what you need", "aria-label": "Search skills", "aria-keyshortcuts": "/",
    "data-focus": query.get("q") === "",
    oninput() {
      choose({ q: box.value });
      clearTimeout(timer);
      timer = setTimeout(ask, PAUSE);
    },
    onkeydown: (event) => event.key === "Enter" && !event.isComposing && results.querySelector(".result")?.click(),
  });
  const chips = [...VIEWS].map(([show, { label }]) =>
    h("button", { class: "chip", value: show, onclick: () => choose({ show }) }, label, " ", h("span", { class: "tally" })));
  const selects = Object.keys(FACETS).map((name) => facet(name, skills, filters[name], choose));
  const status = h("p", { class: "muted small", role: "status" });
  const results = h("div", { class: "stack" });

  function choose(change) {
    if (signal.aborted) return;
    Object.assign(filters, change);
    draw();
    history.replaceState(null, "", browseLink(filters));
  }

  function clear() {
    for (const control of [box, ...selects]) control.value = "";
    choose(Object.fromEntries(Object.keys(filters).map((name) => [name, ""])));
    box.focus();
  }

  async function ask() {
    const q = filters.q.trim();
    if (!q || signal.aborted) return;
    const reply = await api(`/v1/search?${new URLSearchParams({ q, limit: 100 })}`, { signal })
      .then((matches) => ({ q, names: matches.map((match) => match.name) }), (error) => ({ q, names: [], error }));
    if (q !== filters.q.trim()) return;
    answer = reply;
    const focused = results.contains(document.activeElement) && document.activeElement.getAttribute("href");
    draw();
    if (focused) [...results.querySelectorAll(".result")].find((link) => link.getAttribute("href") === focused)?.focus();
  }

  function draw() {
    const q = filters.q.trim();
    const answered = answer.q === q;
    const waiting = Boolean(q) && !answered;
    const matches = withFacets(q ? search(skills, q, answered ? answer.names : []) : skills, filters);
    const view = VIEWS.get(filters.show);
    const shown = inView(matches, view);
    for (const chip of chips) {
      chip.setAttribute("aria-pressed", chip.value === filters.show);
      chip.lastChild.textContent = matches.filter(VIEWS.get(chip.value).keeps).length.toLocaleString("en");
    }
    status.textContent = waiting ? "Searching…" : [count(shown.length, "skill"), view.rule].filter(Boolean).join(" ");
    results.replaceChildren();
    if (answered && answer.error) results.append(notice("warn", "Only names were searched", h("p", {}, answer.error.message)));
    if (shown.length > 0) results.append(resultList(shown));
    else if (!waiting) {
      const reset = h("button", { class: "button", onclick: clear }, "Clear search and filters");
      results.append(empty("No skill matches", "Try other words, or fewer filters.", reset));
    }
  }

  draw();
  ask();
  return h("div", { class: "stack browse", onkeydown: (event) => walk(event, box, results) },
    head,
    h("div", { class: "finder", role: "search" },
      h("div", { class: "search" }, icon("search"), box, h("kbd", { "aria-hidden": true }, "/")), selects),
    h("div", { class: "row spread" }, h("div", { class: "row chips", role: "group", "aria-label": "Show" }, chips), status),
    results);
}
