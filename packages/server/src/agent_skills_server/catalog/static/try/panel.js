// What stands beside the form: a call as it goes on, and how it ended.
import { h } from "../dom.js";
import { badge, code, duration } from "../ui.js";
import { button } from "./inputs.js";
import { parse, pretty } from "./json.js";
import { save, show } from "./value.js";

const LATEST_ITEMS = 20;
const LONGEST_JSON = 200_000;
const note = (text) => h("p", {}, text);

function envelope(outcome) {
  const details = h("details", {}, h("summary", {}, "Outcome as JSON"));
  details.addEventListener("toggle", () => {
    const text = pretty(outcome);
    details.append(...(text.length > LONGEST_JSON ? [] : [code(text)]), button("Save as JSON", () => save(`${outcome.skill}.json`, text)));
  }, { once: true });
  return details;
}

export function panel() {
  const status = h("div", { class: "try-status", role: "status" });
  const body = h("div", { class: "try-fields" }, h("p", { class: "muted" }, "Run the skill, and its result appears here."));
  const element = h("section", { class: "card try-result", "aria-label": "Result", tabindex: "-1" }, h("div", { class: "try-bar" }, h("h2", {}, "Result"), status), body);
  let items = [];

  function put(title, tone, parts, actions = []) {
    if (body.contains(document.activeElement)) element.focus();
    status.replaceChildren(badge(title, tone));
    body.replaceChildren(...parts.filter(Boolean), ...(actions.length ? [h("div", { class: "try-actions" }, ...actions)] : []));
    element.scrollIntoView({ block: "nearest" });
  }
  const received = () => items.length > 0 && show({ "items received": items });

  /** Shows a call under way, and gives the listeners for its events. */
  function running(stop) {
    items = [];
    const bar = h("progress", { "aria-label": "Progress" });
    const words = h("p", { class: "muted", "aria-live": "polite" });
    const latest = h("ol", { "aria-label": "Latest items" });
    put("Running", "accent", [bar, words, h("div", {}, stop), latest]);
    return {
      progress(data) {
        const { done, total, message } = JSON.parse(data);
        if (total > 0) Object.assign(bar, { max: total, value: done });
        words.textContent = [total ? `${done} of ${total}` : String(done), message].filter(Boolean).join(" · ");
      },
      item(data) {
        items.push(parse(data));
        latest.append(h("li", { value: items.length }, show(items.at(-1))));
        if (items.length > LATEST_ITEMS) latest.firstChild.remove();
      },
    };
  }

  function footer(outcome, seconds) {
    const facts = [duration(seconds), outcome.version && `version ${outcome.version}`, outcome.attempts > 1 && `${outcome.attempts} attempts`, outcome.call_id && `call ${outcome.call_id}`];
    return [h("p", { class: "try-hint" }, facts.filter(Boolean).join(" · ")), envelope(outcome)];
  }

  function succeeded(outcome, { dry, key }, seconds) {
    if (dry) {
      const preview = outcome.data !== null && show(outcome.data);
      return put("Dry run", "accent", [note("The arguments are valid. Nothing was changed."), preview, ...footer(outcome, seconds)]);
    }
    const cached = outcome.cached && note(key ? "This is the outcome of the first try. It did not run again." : "This answer came from the cache.");
    const data = items.length && !outcome.data?.items?.length ? { ...outcome.data, items } : outcome.data;
    put("Succeeded", "good", [cached, outcome.degraded && note("A fallback gave this answer."), show(data), ...footer(outcome, seconds)]);
  }

  function failed(outcome, { key }, seconds, actions) {
    const { kind, message, applied, retry_after: wait } = outcome.error;
    const effect = applied === false ? "This try changed nothing." : applied ? "It took effect all the same." : "It may have taken effect.";
    const said = h("p", { class: "try-fault", role: "alert" }, h("strong", { class: "mono" }, kind), " ", message);
    const later = wait && note(`Try again in ${duration(Number(JSON.stringify(wait)))}.`);
    put("Failed", "bad", [said, key && note(effect), later, received(), ...footer(outcome, seconds)], actions);
  }

  const paused = (title, text, actions, ...more) => put(title, "warn", [note(text), ...more, received()], actions);
  return { element, running, succeeded, failed, paused };
}
