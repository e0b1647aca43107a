// Takes arguments to an outcome: the confirmation, the idempotency key, approval, and what to do when no reply comes.
import { h } from "../dom.js";
import { code, confirm } from "../ui.js";
import { button, meant } from "./inputs.js";
import { pretty } from "./json.js";
import { keyFor } from "./keys.js";
import { send } from "./send.js";

const PRIMARY = { class: "button primary" };
const PASSING = ["rate_limited", "unavailable"];
const WAITING_RUN = /run ".*" waits/;

/** Gives `start(dry)`. `onBusy` hears when a call begins and ends. */
export function caller({ skill, ref, args, result, signal, me, onBusy }) {
  let busy = false;
  let lastWritten;

  /** One thing at a time, so a second click does nothing. */
  const alone = (work) => async (...given) => {
    if (busy) return;
    onBusy((busy = true));
    try {
      await work(...given);
    } finally {
      onBusy((busy = false));
    }
  };

  function agreed(value, warning) {
    const intro = h("p", {}, `${skill.name} makes a real change. It will be called with exactly these arguments:`);
    const body = h("div", { class: "stack" }, intro, code(pretty(args.hide(value))), ...(warning ? [h("p", { class: "try-warning" }, warning)] : []));
    return confirm({ title: `Run ${skill.name}?`, body, action: "Confirm and run" });
  }

  async function start(dry) {
    const value = await args.read();
    if (!value) return;
    const call = { ref, value, body: JSON.stringify(value), dry };
    if (dry || skill.effect === "read") return attempt(call);
    const keys = keyFor(ref, value);
    const again = call.body === lastWritten && "You have just run it with these arguments. This runs it a second time.";
    const open = keys.open() && "These arguments were sent before. If that call ran, you get its outcome and it does not run again.";
    if (await agreed(value, open || again)) await attempt({ ...call, keys });
  }

  async function startOver(call) {
    if (!(await agreed(call.value, "The earlier call may have taken effect. If it did, this does it a second time."))) return;
    call.keys.close();
    await attempt({ ...call, key: undefined, token: undefined });
  }

  async function attempt(given) {
    if (signal.aborted) return;
    const first = !given.keys?.open();
    const call = { ...given, key: given.key ?? given.keys?.take() };
    const stop = new AbortController();
    const listeners = result.running(button(call.key ? "Stop waiting" : "Cancel", meant(() => stop.abort())));
    const began = performance.now();
    let outcome;
    try {
      outcome = await send(call, AbortSignal.any([stop.signal, signal]), listeners);
    } catch (error) {
      return unanswered(call, stop.signal.aborted, error);
    }
    const seconds = (performance.now() - began) / 1000;
    const { error } = outcome;
    if (!error) {
      call.keys?.close();
      if (call.key) lastWritten = call.body;
      return result.succeeded(outcome, call, seconds);
    }
    // A refusal says nothing of an earlier try under the same key, so only a first try may let the key go.
    if (first && error.applied === false && !PASSING.includes(error.kind)) call.keys?.close();
    if (error.approval) return askApproval({ ...call, key: undefined }, error.approval);
    if (outcome.call_id && ["approval_required", "conflict"].includes(error.kind) && WAITING_RUN.test(error.message)) return waiting(call, outcome);
    result.failed(outcome, call, seconds, call.keys?.open() ? [retry(call, "Retry safely"), anew(call)] : []);
    if (error.kind === "invalid_input") args.blame(error.message);
  }

  const retry = (call, text) => button(text, meant(alone(() => attempt(call))), PRIMARY);
  const anew = (call) => button("Run as a new call", alone(() => startOver(call)));

  function unanswered(call, stopped, error) {
    if (stopped && !call.key) return result.paused("Cancelled", "The call was cancelled.");
    if (stopped) return result.paused("Not waiting", "A write cannot be cancelled: the server runs it to its end.", [retry(call, "Get the outcome")]);
    const advice = call.key && h("p", {}, "It may have run. A retry uses the same idempotency key, so it cannot run twice.");
    result.paused("No reply", `No outcome arrived. ${error.message}`, [retry(call, call.key ? "Retry safely" : "Retry")], advice);
  }

  function askApproval(call, approval) {
    const refuse = button("Refuse", () => result.paused("Refused", "You refused, so this call did not run."));
    const actions = [retry({ ...call, token: approval.token }, "Approve and run"), refuse];
    result.paused("Needs approval", "This skill runs only once a person approves. These are its arguments, defaults included:", actions, code(pretty(approval.arguments)));
    result.element.focus();
  }

  function waiting(call, { call_id: id, error }) {
    const href = `#/runs/${encodeURIComponent(id)}?caller=${encodeURIComponent(me.name)}`;
    const why = error.kind === "conflict" ? "A write of this run was cut off, and a person must decide about it." : "A step of this run waits for approval.";
    const more = call.key ? [button("Check again", alone(() => attempt(call))), anew(call)] : [];
    result.paused("Waiting", why, [h("a", { href, ...PRIMARY }, "Open the run"), ...more]);
  }

  return alone(start);
}
