// A step that waits for a person: an approval, or a write that was cut off.

import { exactIntegers } from "../api.js";
import { h } from "../dom.js";
import { skillLink } from "../router.js";
import { badge, code, confirm, failure } from "../ui.js";
import { showExactly } from "./exact.js";
import { facts, link } from "./parts.js";

/** The card answers the question that it shows, and no later one. `send(route, body)` posts to the run. */
export function questionCard({ key, skill, question }, send) {
  const approval = question.kind === "approval";
  const problem = h("div", {});
  let busy = false;

  /** `decide` gives the fields of the answer, or false to send none. */
  function button(words, look, decide) {
    async function onclick(event) {
      if (busy || event.detail > 1) return; // The second half of a double click may land on the next question.
      busy = true;
      problem.replaceChildren();
      try {
        const answer = await decide();
        if (answer && card.isConnected) await send(approval ? "approve" : "resume", { step: key, digest: question.digest, ...answer });
      } catch (error) {
        problem.replaceChildren(failure(error));
      }
      busy = false;
    }
    return h("button", { type: "button", class: `button ${look}`, onclick }, words);
  }

  const words = approval
    ? " will run with exactly these arguments."
    : " was cut off, so it may or may not have taken effect. Find out which before you answer.";
  const card = h(
    "section",
    { class: "card question", "aria-label": `Question of ${key}` },
    h("div", { class: "row" }, h("h2", { class: "mono" }, key), badge(approval ? "Needs approval" : "Cut off", "warn")),
    h("p", {}, link(skillLink(skill), skill), words),
    question.arguments !== null ? code(showExactly(question.arguments)) : h("p", { class: "muted" }, "Its arguments cannot be read now."),
    facts([["Digest", question.digest && h("code", {}, question.digest)]]),
    ...(approval ? approving(button) : resuming(skill, button)),
    problem,
  );
  return card;
}

function approving(button) {
  const body = "The step fails as forbidden, and cannot be approved later.";
  const refuse = async () => (await confirm({ title: "Refuse this step?", body, action: "Refuse" })) && { approved: false };
  return [h("div", { class: "row" }, button("Approve", "primary", () => ({ approved: true })), button("Refuse", "", refuse))];
}

function resuming(skill, button) {
  const output = h("textarea", { class: "mono", rows: 3, placeholder: "{}", spellcheck: "false" });

  async function retry() {
    const body = `If ${skill} took effect the first time, it will now take effect twice.`;
    return (await confirm({ title: "Make this write again?", body, action: "Retry" })) && { action: "retry" };
  }

  async function skip() {
    const answer = { action: "skip", output: standIn(output.value) };
    const body = `The run goes on as if ${skill} had succeeded.`;
    return (await confirm({ title: "Count this write as done?", body, action: "Skip" })) && answer;
  }

  return [
    h("label", { class: "field" }, h("span", {}, "If you skip: the output that later steps get, as JSON"), output),
    h("div", { class: "row" }, button("Skip: it happened", "", skip), button("Retry: it did not happen", "", retry)),
  ];
}

function standIn(text) {
  try {
    return text.trim() ? JSON.parse(text, exactIntegers) : null;
  } catch (error) {
    throw new Error(`The output is not JSON: ${error.message}`);
  }
}
