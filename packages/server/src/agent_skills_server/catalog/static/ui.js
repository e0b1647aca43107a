// The components that pages share. Tones: neutral, accent, good, warn, bad.
import { h, svg } from "./dom.js";

const ICONS = {
  search: "M7 12A5 5 0 1 0 7 2a5 5 0 0 0 0 10Zm3.7-1.3L14 14",
  theme: "M8 14A6 6 0 1 0 8 2a6 6 0 0 0 0 12ZM8 2v12M8 6.5l3.4-3.4M8 10l5.2-5M8 13.5 13.9 7.6",
};
const EFFECT_TONES = { read: "neutral", idempotent: "accent", write: "warn" };

export function icon(name) {
  return svg("svg", { class: "icon", viewBox: "0 0 16 16", "aria-hidden": true }, svg("path", { d: ICONS[name] }));
}

export function badge(text, tone = "neutral") {
  return h("span", { class: "badge", "data-tone": tone }, text);
}

export function effectBadge(effect) {
  return badge(effect, EFFECT_TONES[effect]);
}

export function notice(tone, title, ...content) {
  return h("div", { class: "notice", "data-tone": tone }, h("strong", {}, title), content);
}

export function empty(title, hint, ...actions) {
  const row = actions.length > 0 && h("div", { class: "row" }, actions);
  return h("div", { class: "empty" }, h("h2", {}, title), hint && h("p", {}, hint), row);
}

export function failure(error) {
  const titles = { forbidden: "Not allowed", not_found: "Not found" };
  const element = notice("bad", titles[error.kind] ?? "Something went wrong", h("p", {}, error.message));
  element.setAttribute("role", "alert");
  return element;
}

/** Each row is a list of cells, or a finished `tr`. */
export function table(headings, rows) {
  const head = h("tr", {}, headings.map((heading) => h("th", { scope: "col" }, heading)));
  const body = rows.map((row) => (Array.isArray(row) ? h("tr", {}, row.map((cell) => h("td", {}, cell))) : row));
  return h("div", { class: "table" }, h("table", {}, h("thead", {}, head), h("tbody", {}, body)));
}

export function code(text) {
  const block = h("pre", {}, h("code", {}, text));
  const button = h("button", { type: "button", class: "button small", "aria-live": "polite", onclick: copy }, "Copy");

  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
    } catch {
      // Browsers give no clipboard to a page on plain HTTP, unless it is on localhost.
      getSelection().selectAllChildren(block);
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 1500);
  }

  return h("div", { class: "code" }, block, button);
}

/** Whether the person agreed. Escape, Cancel and leaving the page all mean no. */
export function confirm({ title, body, action = "Confirm" }) {
  const buttons = h("div", { class: "row actions" },
    h("button", { type: "button", class: "button", autofocus: true, onclick: cancel }, "Cancel"),
    h("button", { type: "button", class: "button primary", onclick: () => dialog.close("yes") }, action));
  const dialog = h("dialog", { "aria-labelledby": "confirm-title" },
    h("div", { class: "stack" }, h("h2", { id: "confirm-title" }, title), h("div", { class: "stack" }, body), buttons));

  function cancel() {
    dialog.close();
  }

  document.body.append(dialog);
  dialog.showModal();
  addEventListener("hashchange", cancel);
  return new Promise((resolve) => dialog.addEventListener("close", () => {
    removeEventListener("hashchange", cancel);
    dialog.remove();
    resolve(dialog.returnValue === "yes");
  }));
}

/** How long ago a moment was, given in seconds since the epoch. */
export function ago(seconds) {
  if (seconds == null) return "never";
  const passed = Date.now() / 1000 - seconds;
  const units = [["year", 31536000], ["month", 2592000], ["day", 86400], ["hour", 3600], ["minute", 60]];
  const [unit, size] = units.find(([, length]) => passed >= length) ?? [];
  return unit ? `${count(Math.floor(passed / size), unit)} ago` : "just now";
}

export function duration(seconds) {
  if (seconds == null) return "–";
  const [unit, size] = [["h", 3600], ["min", 60], ["s", 1]].find(([, length]) => seconds >= length) ?? ["ms", 0.001];
  const value = seconds / size;
  return `${Number(value.toFixed(value < 10 ? 1 : 0))} ${unit}`;
}

export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}
