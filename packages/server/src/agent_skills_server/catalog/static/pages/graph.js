// Who holds, implements and uses whom. A large catalog starts from its packages, and opens by focus or filter.

import { api } from "../api.js";
import { h } from "../dom.js";
import { diagram } from "../ops/diagram.js";
import { address, heading, remember } from "../ops/parts.js";
import { skillLink } from "../router.js";
import { count, empty } from "../ui.js";

const WHOLE = 80; // A graph of up to this many nodes is drawn whole.
const MOST = 200;

export async function render({ query, signal }) {
  const graph = await api("/v1/catalog/graph", { signal });
  const asked = query.get("focus");
  const focus = graph.nodes.find(({ id }) => id === asked) ?? graph.nodes.findLast(({ name }) => name === asked);
  const sizes = Map.groupBy(graph.edges.filter(({ kind }) => kind === "holds"), ({ from }) => from);
  const [note, picture] = [h("span", { role: "status" }), h("div", {})];
  const filter = h("input", { type: "search", placeholder: "A name", value: query.get("q") ?? "" });

  function drawn({ id, kind, name }) {
    const [near, chosen] = [address("#/graph", { focus: id }), id === focus?.id ? " chosen" : ""];
    const node = { id, label: name, kind: kind + chosen, note: kind, href: skillLink(name), focus: chosen ? null : near };
    if (kind !== "package") return node;
    const href = chosen ? address("#/", { package: name }) : near;
    return { ...node, note: `package of ${sizes.get(id)?.length ?? 0}`, href, focus: null };
  }

  function draw() {
    const { nodes, edges, words } = choose(graph, focus, filter.value.trim().toLowerCase());
    const cut = nodes.length > MOST ? ` Only ${MOST} of ${count(nodes.length, "node")} are drawn: filter to see others.` : "";
    note.textContent = `${words}${cut} `;
    const nothing = graph.nodes.length
      ? empty("Nothing has that name", "Try a shorter part of it.")
      : empty("No skills to draw", "Add a package to skills.toml, or ask an admin for a grant.");
    picture.replaceChildren(nodes.length ? diagram("Catalog graph", nodes.slice(0, MOST).map(drawn), edges) : nothing);
  }

  filter.addEventListener("input", () => {
    remember({ q: filter.value });
    draw();
  });
  const all = h("a", { href: "#/graph" }, "Show everything");
  const control = h("label", { class: "ops-control" }, h("span", {}, "Filter"), filter);
  const head = heading("Graph", "Packages, contracts, skills and flows, with who uses whom.", control);
  if (asked && !focus) return h("div", { class: "ops" }, head, empty(`${asked} is not in the graph`, "It is gone, or not granted to you.", all));
  draw();
  const keys = ["holds", "uses", "implements"].map((kind) => h("span", { class: `key edge-${kind}` }, kind));
  const caption = h("div", { class: "caption" }, h("p", {}, note, ...(focus ? [all] : [])), h("p", {}, ...keys));
  return h("div", { class: "ops" }, head, h("div", { class: "ops-section" }, caption, picture));
}

/** What to draw, the most wanted first. */
function choose({ nodes, edges }, focus, text) {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const view = (ids, words) => ({ nodes: [...new Set(ids)].map((id) => byId.get(id)), edges, words });
  const near = focus ? around(focus, edges) : new Set(byId.keys());
  if (text) {
    const found = [...near].filter((id) => byId.get(id).name.toLowerCase().includes(text));
    const ends = Map.groupBy(edges.flatMap(({ from, to }) => [[from, to], [to, from]]), ([id]) => id);
    const ids = found.flatMap((id) => [id, ...(ends.get(id) ?? []).flat()]).filter((id) => near.has(id));
    return view(ids, `${count(found.length, "name")} found, with neighbours.`);
  }
  if (focus) return view(near, `Around ${focus.name}.`);
  if (nodes.length <= WHOLE) return view(near, `${count(nodes.length, "node")}.`);
  const packages = nodes.filter(({ kind }) => kind === "package");
  const words = `${count(nodes.length - packages.length, "skill")} in ${count(packages.length, "package")}. Open a package, or filter.`;
  return { nodes: packages, edges: betweenPackages(edges), words };
}

/** The node, all that it leads to, and all that leads to it. For a package, also all that leads to its skills. */
function around(focus, edges) {
  const own = edges.filter(({ kind, from }) => kind === "holds" && from === focus.id).map(({ to }) => to);
  const reach = (near, far) => {
    const next = Map.groupBy(edges, (edge) => edge[near]);
    const found = new Set([focus.id, ...own]);
    for (const id of found) for (const edge of next.get(id) ?? []) found.add(edge[far]);
    return found;
  };
  return reach("from", "to").union(reach("to", "from"));
}

function betweenPackages(edges) {
  const holder = new Map(edges.filter(({ kind }) => kind === "holds").map(({ from, to }) => [to, from]));
  const lifted = edges.map(({ from, to, kind }) => ({ from: holder.get(from) ?? from, to: holder.get(to) ?? to, kind }));
  return [...new Map(lifted.map((edge) => [`${edge.from} ${edge.to}`, edge])).values()];
}
