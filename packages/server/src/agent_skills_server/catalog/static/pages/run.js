// One run, live: its questions, its outcome and its steps.

import { api, exactIntegers } from "../api.js";
import { h } from "../dom.js";
import { showExactly } from "../ops/exact.js";
import { live, region } from "../ops/live.js";
import { address, errorLine, facts, heading, link, remember, runHref, section, statusBadge, when } from "../ops/parts.js";
import { questionCard } from "../ops/question.js";
import { groups, stepGraph, stepList } from "../ops/steps.js";
import { skillLink } from "../router.js";
import { code, confirm, duration, failure } from "../ui.js";

const REFRESH = { queued: 1, running: 1, waiting: 5 };
const QUESTIONS = 20;

export async function render({ params, query, signal }) {
  let caller = query.get("caller");
  const path = (route = "") => address(`/v1/runs/${encodeURIComponent(params.id)}${route}`, { caller });
  const [about, outcome, picture, list] = [region({ tabindex: -1 }), region(), region(), region()];
  const [questions, more, problem] = [h("div", { class: "ops-section" }), h("p", { class: "muted" }), h("div", {})];
  const announcement = h("p", { class: "visually-hidden", role: "status" });
  const cancel = h("button", { type: "button", class: "button danger", onclick: stop }, "Cancel run");
  const cards = new Map();
  const load = () => api(path(), { signal, reviver: exactIntegers });

  async function send(route, body) {
    await api(path(`/${route}`), { method: "POST", body });
    about.focus({ preventScroll: true }); // The button that was pressed is about to go.
    await feed.refresh();
  }

  async function stop() {
    const body = "No further step starts. What has been done is not undone.";
    if (!(await confirm({ title: "Cancel this run?", body, action: "Stop the run" }))) return;
    problem.replaceChildren();
    await send("cancel", {}).catch((error) => problem.replaceChildren(failure(error)));
  }

  /** A card stays for as long as its question does, so that nothing typed into it is lost. */
  function ask(steps) {
    const open = new Map(steps.map((step) => [JSON.stringify([step.key, step.started, step.question.kind, step.question.digest]), step]));
    for (const [id, card] of cards) {
      if (open.has(id)) continue;
      card.remove();
      cards.delete(id);
    }
    for (const [id, step] of open) {
      if (!cards.has(id) && cards.size < QUESTIONS) cards.set(id, questions.appendChild(questionCard(step, send)));
    }
    more.textContent = open.size > cards.size ? `${open.size - cards.size} more wait, and appear as you answer these.` : "";
  }

  function show(run) {
    caller = run.caller;
    const steps = groups(run);
    const words = `The run is ${run.status}.`;
    if (announcement.textContent !== words) announcement.textContent = words;
    cancel.hidden = Boolean(run.outcome);
    about.show(summary(run));
    ask(run.steps.filter(({ question }) => question));
    outcome.show(run.outcome && section("Outcome", result(run.outcome)));
    picture.show(run.graph.length && stepGraph(steps, (id) => `${runHref(run)}&step=${encodeURIComponent(id)}`));
    list.show(steps.length ? stepList(steps) : h("p", { class: "muted" }, "No step has started."));
  }

  function reveal(id) {
    const item = list.querySelector(`[data-key="step ${CSS.escape(id)}"]`);
    item?.querySelector("details")?.setAttribute("open", "");
    item?.focus();
  }

  picture.addEventListener("click", (event) => {
    const id = event.target.closest("a")?.dataset.key.slice("node ".length);
    if (!id || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    remember({ step: id });
    reveal(id);
  });
  const feed = await live({ load, show, pause: (run) => REFRESH[run.status] ?? 0, signal });
  if (query.has("step")) setTimeout(() => reveal(query.get("step")));
  const head = heading(`Run ${params.id}`, h("a", { href: "#/runs" }, "All runs"), feed.status, cancel);
  return h("div", { class: "ops" }, head, announcement, problem, about, questions, more, outcome, section("Steps", picture, list));
}

function summary(run) {
  return facts([
    ["Status", statusBadge(run.status)],
    ["Skill", link(skillLink(run.skill), run.skill)],
    ["Version", run.version],
    ["Caller", run.caller],
    ["Started", when(run.created)],
    ["Took", run.outcome && duration(run.updated - run.created)],
  ]);
}

function result({ data, error }) {
  if (!error) return code(showExactly(data));
  const effect = { true: "Something took effect.", false: "Nothing took effect." }[error.applied];
  return h("div", { class: "card" }, errorLine(error), h("p", { class: "muted" }, effect ?? "Something may have taken effect."));
}
