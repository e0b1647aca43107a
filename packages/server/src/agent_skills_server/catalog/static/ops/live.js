// Keeps a page up to date without disturbing the person who reads it.

import { h } from "../dom.js";

const CONTROLS = "a, button, summary, input, select, textarea, [tabindex]";

/**
 * Loads and shows now, then again after each `pause(data)` seconds until that is 0 or the person leaves.
 * Only the first failure is thrown. After a later one, `status` says that the page is out of date.
 */
export async function live({ load, show, pause, signal }) {
  const status = h("span", { class: "live" });
  let [timer, turn, seconds, updated] = [0, 0, 0, ""];

  function accept(data) {
    show(data);
    [seconds, updated] = [pause(data), new Date().toLocaleTimeString()];
    status.className = seconds ? "live on" : "live";
    status.removeAttribute("role");
    status.textContent = seconds ? `Live, updated ${updated}` : "";
  }

  function plan() {
    clearTimeout(timer);
    if (seconds && !signal.aborted) timer = setTimeout(() => document.hidden || refresh(), seconds * 1000);
  }

  async function refresh() {
    const mine = ++turn; // A slow reply must not replace a newer one.
    try {
      const data = await load();
      if (mine === turn) accept(data);
    } catch (error) {
      if (mine !== turn || signal.aborted) return;
      status.className = "live stale";
      status.setAttribute("role", "alert");
      const text = `Not updated since ${updated}: ${error.message}`;
      if (status.textContent !== text) status.textContent = text;
    }
    plan();
  }

  accept(await load());
  plan();
  document.addEventListener("visibilitychange", () => document.hidden || !seconds || refresh(), { signal });
  return { status, refresh };
}

/** An element whose `show(...children)` keeps the focus, scrolling and open details, and waits while text is selected. */
export function region(attrs = {}) {
  const element = h("div", attrs);
  let shown = [];
  element.show = (...children) => {
    const next = children.filter(Boolean);
    if (next.length === shown.length && next.every((child, index) => child.isEqualNode(shown[index]))) return;
    const selection = getSelection();
    if (!selection.isCollapsed && element.contains(selection.anchorNode)) return;
    shown = next.map((child) => child.cloneNode(true));
    const all = (selector) => [...element.querySelectorAll(selector)];
    const focused = element.contains(document.activeElement) && identity(document.activeElement);
    const open = new Set(all("details[open]").map(identity));
    const scrolled = all("div, pre").filter((each) => each.scrollLeft || each.scrollTop);
    const offsets = new Map(scrolled.map((each) => [place(each), [each.scrollLeft, each.scrollTop]]));
    element.replaceChildren(...next);
    for (const each of all("details")) each.open ||= open.has(identity(each));
    for (const each of offsets.size ? all("div, pre") : []) {
      if (offsets.has(place(each))) each.scrollTo(...offsets.get(place(each)));
    }
    if (focused) all(CONTROLS).find((each) => identity(each) === focused)?.focus({ preventScroll: true });
  };
  return element;
}

function place(element) {
  return `${element.closest("[data-key]")?.dataset.key} ${element.tagName} ${element.className}`;
}

function identity(element) {
  const own = element.getAttribute("href") ?? (element.tagName === "BUTTON" ? element.textContent : "");
  return `${element.closest("[data-key]")?.dataset.key} ${element.tagName} ${own}`;
}
