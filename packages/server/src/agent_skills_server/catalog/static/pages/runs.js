// The runs: those that wait for a person, then all of them, the newest first.

import { api } from "../api.js";
import { h } from "../dom.js";
import { live, region } from "../ops/live.js";
import { address, heading, link, menu, remember, runHref, section, statusBadge, STATUSES, when } from "../ops/parts.js";
import { skillLink } from "../router.js";
import { empty, table } from "../ui.js";

const PAGE = 50;
const REFRESH = 10; // Each request counts against the caller's rate limit, and is audited.
const ABOUT = "Flows that write or wait, and calls that were queued.";

export async function render({ query, signal }) {
  let status = STATUSES.includes(query.get("status")) ? query.get("status") : "";
  let offset = Math.max(0, parseInt(query.get("offset")) || 0);
  const skill = query.get("skill");
  const body = region({ class: "ops" });
  const list = (values) => api(address("/v1/runs", { skill, limit: PAGE, ...values }), { signal });
  const page = (words, at) => h("a", { class: "button", href: address("#/runs", { status, skill, offset: at }) }, words);

  function show([runs, waiting]) {
    const pages = [offset && page("Newer", Math.max(0, offset - PAGE)), runs.length === PAGE && page("Older", offset + PAGE)];
    const none =
      status || skill || offset
        ? empty("No such runs", "Choose another status, or go back to all runs.")
        : empty("No runs yet", "Call a flow that writes or waits, or queue a call with the header Prefer: respond-async.");
    body.show(
      waiting.length && section("Waiting for a person", runTable(waiting)),
      runs.length ? section(skill ? `Runs of ${skill}` : "Latest runs", runTable(runs)) : none,
      pages.some(Boolean) && h("nav", { class: "row", "aria-label": "Pages" }, ...pages.filter(Boolean)),
    );
  }

  const load = () => Promise.all([list({ status, offset }), status || offset ? [] : list({ status: "waiting" })]);
  let feed;
  try {
    feed = await live({ load, show, pause: () => REFRESH, signal });
  } catch (error) {
    if (error.status !== 404) throw error;
    const hint = "Install agent-skills-flows beside the server, and start it again.";
    return h("div", { class: "ops" }, heading("Runs", ABOUT), empty("This server keeps no runs", hint));
  }
  const choice = menu("Status", [["", "Any"], ...STATUSES.map((each) => [each, each])], status, (value) => {
    [status, offset] = [value, 0];
    remember({ status, offset });
    feed.refresh();
  });
  return h("div", { class: "ops" }, heading("Runs", ABOUT, feed.status, choice), body);
}

function runTable(runs) {
  const row = (run) => [link(runHref(run), run.id), statusBadge(run.status), link(skillLink(run.skill), run.skill), where(run), run.caller, when(run.created)];
  return table(["Run", "Status", "Skill", "Where it stands", "Caller", "Started"], runs.map(row));
}

function where({ steps, outcome }) {
  const asking = steps.find(({ question }) => question);
  if (asking) return `${asking.key} ${asking.question.kind === "approval" ? "needs approval" : "was cut off"}`;
  if (outcome) return outcome.error?.kind ?? "done";
  return steps.findLast(({ status }) => status === "running")?.key ?? "–";
}
