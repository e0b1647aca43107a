// Draws a graph whose nodes are links: the catalog's, or a run's steps.

import { h, svg } from "../dom.js";
import { layout, NODE_HEIGHT } from "./layout.js";

const MARGIN = 6;
const LONGEST = 30;
const LETTER = 7.3; // The width of one letter of a label, which is set in a fixed pitch.

/** Nodes are {id, label, note, href, kind, focus}, where `focus` is a second address. Edges are {from, to, kind}. */
export function diagram(name, nodes, edges) {
  const placed = layout(nodes.map(sized), edges, Math.min(innerWidth - 120, 1040));
  const [width, height] = [placed.width + 2 * MARGIN, placed.height + 2 * MARGIN];
  const lines = placed.edges.map(line);
  const light = (id) => placed.edges.forEach(({ from, to }, at) => lines[at].classList.toggle("lit", [from, to].includes(id)));
  return h(
    "div",
    { class: "diagram" },
    svg(
      "svg",
      { width, height, viewBox: `${-MARGIN} ${-MARGIN} ${width} ${height}`, role: "group", "aria-label": name },
      svg("g", { "aria-hidden": "true" }, ...lines),
      ...placed.nodes.map((node) => box(node, light)),
    ),
  );
}

function sized(node) {
  const letters = Math.min(LONGEST, Math.max(12, node.label.length, node.note.length * 0.9));
  return { ...node, width: Math.ceil(letters * LETTER) + (node.focus ? 54 : 28) };
}

function clipped(text) {
  return text.length > LONGEST ? `${text.slice(0, LONGEST - 1)}…` : text;
}

function line({ points, kind }) {
  const curves = points.slice(1).map(([x, y], index) => {
    const [fromX, fromY] = points[index];
    return `C${(fromX + x) / 2},${fromY} ${(fromX + x) / 2},${y} ${x},${y}`;
  });
  return svg(
    "g",
    { class: `edge edge-${kind}` },
    svg("path", { d: `M${points[0]}${curves.join("")}` }),
    svg("path", { class: "arrow", d: `M${points.at(-1)}l-6,-3.5v7z` }),
  );
}

function box({ id, label, note, href, kind, focus, x, y, width }, light) {
  const [on, off] = [() => light(id), () => light(null)];
  const group = svg(
    "g",
    { class: `node node-${kind}`, transform: `translate(${x},${y})` },
    svg(
      "a",
      { href, "aria-label": `${label}, ${note}`, "data-key": `node ${id}`, onfocus: on, onblur: off },
      svg("title", {}, `${label}, ${note}`),
      svg("rect", { width, height: NODE_HEIGHT, rx: 8 }),
      svg("text", { class: "node-label", x: 14, y: 20 }, clipped(label)),
      svg("text", { class: "node-note", x: 14, y: 37 }, clipped(note)),
    ),
  );
  group.addEventListener("pointerenter", on);
  group.addEventListener("pointerleave", off);
  if (focus) group.append(target(focus, label, width));
  return group;
}

function target(href, label, width) {
  return svg(
    "a",
    { href, class: "node-focus", "aria-label": `Focus on ${label}`, transform: `translate(${width - 20},${NODE_HEIGHT / 2})` },
    svg("title", {}, `Focus on ${label}`),
    svg("circle", { r: 13 }),
    svg("path", { d: "M-6,-2v-4h4M2,-6h4v4M6,2v4h-4M-2,6h-4v-4" }),
  );
}
