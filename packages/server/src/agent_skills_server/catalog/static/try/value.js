// A result made readable: fields as a list, rows as a table, and files to download.
import { request } from "../api.js";
import { h } from "../dom.js";
import { table } from "../ui.js";
import { own, plain, typeOf } from "./json.js";

const PAGE = 100;
const WIDEST_TABLE = 8;

export function bytes(size) {
  const power = Math.min(3, Math.floor(Math.log10(size || 1) / 3));
  return power ? `${(size / 1000 ** power).toFixed(1)} ${["kB", "MB", "GB"][power - 1]}` : `${size} ${size === 1 ? "byte" : "bytes"}`;
}

/** Whatever a file holds, the browser saves it and never opens it as a page of this site. */
export function save(name, content) {
  const url = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  h("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

const isFile = ({ name, size, base64, ref, ...rest }) =>
  typeof name === "string" && typeof size === "number" && typeof (base64 ?? ref) === "string" && !Object.keys(rest).length;

async function contentOf({ base64, ref }) {
  if (base64 !== undefined) return Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  const reply = await request(`/v1/files/${encodeURIComponent(ref)}`);
  if (!reply.ok) throw new Error((await reply.json()).error.message);
  return reply.blob();
}

function download(file) {
  const fault = h("span", { class: "try-error", role: "alert" });
  async function onclick() {
    fault.textContent = "";
    try {
      save(file.name, await contentOf(file));
    } catch (error) {
      fault.textContent = `Not downloaded: ${error.message}`;
    }
  }
  const start = h("button", { type: "button", class: "button", onclick }, `Download ${file.name}`);
  return h("span", { class: "try-file" }, start, h("span", { class: "muted" }, bytes(file.size)), fault);
}

function page(items, start) {
  const flat = (item) => typeOf(item) === "object" && !isFile(item);
  const columns = items.every(flat) ? [...new Set(items.flatMap(Object.keys))] : [];
  if (!columns.length || columns.length > WIDEST_TABLE) return h("ol", { start: start + 1 }, ...items.map((item) => h("li", {}, show(item))));
  return table(columns, items.map((item) => columns.map((key) => (own(item, key) === undefined ? "" : show(item[key])))));
}

function list(items) {
  let shown = 0;
  const more = h("button", { type: "button", class: "button", onclick: extend });
  const element = h("div", { class: "try-list" }, more);
  function extend() {
    more.before(page(items.slice(shown, shown + PAGE), shown));
    shown += PAGE;
    more.textContent = `Show more (${items.length - shown} left)`;
    if (shown >= items.length) more.remove();
  }
  extend();
  return element;
}

export function show(value) {
  const type = typeOf(value);
  if (type === "string" && value) return h("span", { class: "try-text" }, value);
  if (type === "array" && value.length) return list(value);
  if (type !== "object" || !Object.keys(value).length) return h("span", { class: "mono" }, plain(value) || '""');
  if (isFile(value)) return download(value);
  const pair = ([key, child]) => h("div", {}, h("dt", {}, key), h("dd", {}, show(child)));
  return h("dl", { class: "try-pairs" }, ...Object.entries(value).map(pair));
}
