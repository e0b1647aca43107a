// Small pieces that the health, graph and run pages share.

import { h } from "../dom.js";
import { ago, badge } from "../ui.js";

const TONES = { queued: "neutral", running: "accent", waiting: "warn", succeeded: "good", failed: "bad" };

export const STATUSES = [...Object.keys(TONES), "cancelled"];
export const statusBadge = (status) => badge(status, TONES[status] ?? "neutral");
export const runHref = ({ id, caller }) => `#/runs/${encodeURIComponent(id)}?${new URLSearchParams({ caller })}`;
export const link = (href, text) => h("a", { href, class: "mono" }, text);

/** The path with those of the values that are set. */
export function address(path, values) {
  const query = String(new URLSearchParams(Object.entries(values).filter(([, value]) => value)));
  return query ? `${path}?${query}` : path;
}

/** Puts a control's value in the page's link, without loading the page again. */
export function remember(values) {
  const [path, query] = location.hash.split("?");
  history.replaceState(null, "", address(path, { ...Object.fromEntries(new URLSearchParams(query)), ...values }));
}

export function heading(title, about, ...controls) {
  const words = h("div", {}, h("h1", {}, title), h("p", { class: "muted" }, about));
  return h("header", { class: "ops-head" }, words, h("div", { class: "ops-controls" }, ...controls));
}

export function section(title, ...children) {
  return h("section", { class: "ops-section", "data-key": title }, h("h2", {}, title), ...children);
}

/** A labelled menu. `options` are pairs of a value and its words. */
export function menu(label, options, chosen, onChange) {
  const items = options.map(([value, words]) => h("option", { value }, words));
  const select = h("select", { "aria-label": label, onchange: () => onChange(select.value) }, ...items);
  select.value = chosen;
  return h("label", { class: "ops-control" }, h("span", {}, label), select);
}

export function when(time) {
  const date = new Date(time * 1000);
  return h("time", { datetime: date.toISOString(), title: date.toLocaleString() }, ago(time));
}

/** Pairs of a term and its value. Those with no value are left out. */
export function facts(pairs) {
  const given = pairs.filter(([, value]) => value);
  return h("dl", { class: "ops-facts" }, ...given.map(([term, value]) => h("div", {}, h("dt", {}, term), h("dd", {}, value))));
}

export function errorLine({ kind, message }) {
  return h("p", { class: "ops-error" }, badge(kind, "bad"), " ", message);
}
