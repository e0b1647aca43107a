// The bar above every page: sections, who is signed in, and the theme.
import { h, nodes } from "./dom.js";
import { icon } from "./ui.js";

const SECTIONS = { Browse: "#/", Health: "#/health", Graph: "#/graph", Runs: "#/runs" };

function switchTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  // Going back to the system's theme means following the system again.
  root.dataset.theme = next === system ? "" : next;
  localStorage.setItem("theme", root.dataset.theme);
}

export function drawMasthead({ me, section, onSignOut }) {
  const links = Object.entries(me ? SECTIONS : {})
    .map(([name, href]) => h("a", { href, "aria-current": name === section ? "page" : null }, name));
  const label = "Switch between light and dark";
  document.getElementById("sections").replaceChildren(...links);
  document.getElementById("account").replaceChildren(...nodes(
    me && h("span", { class: "who" }, h("span", { class: "visually-hidden" }, "Signed in as "), me.name),
    h("button", { class: "button quiet", "aria-label": label, title: label, onclick: switchTheme }, icon("theme")),
    me && h("button", { class: "button quiet", onclick: onSignOut }, "Sign out"),
  ));
}
