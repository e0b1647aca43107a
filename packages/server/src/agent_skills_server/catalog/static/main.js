// Starts the catalog, and shows the page that the link names.
import { api } from "./api.js";
import { h } from "./dom.js";
import { drawMasthead } from "./masthead.js";
import { resolve } from "./router.js";
import { signOut, start } from "./session.js";
import { signInPage } from "./sign-in.js";
import { empty, failure } from "./ui.js";

const main = document.getElementById("main");
const cameByLink = location.hash.startsWith("#code=");
let signedIn = await start();
let reason = cameByLink && !signedIn && "This link has expired, or was used already.";
let me = null;
let visit = null;

async function pageFor(route, signal) {
  if (!signedIn) return signInPage(enter, reason);
  me ??= await api("/v1/me", { signal });
  drawMasthead({ me, section: route?.section, onSignOut: () => leave(null) });
  if (!route) return deadEnd("Page not found", "This link leads to no page of the catalog.");
  const { render } = await import(`./pages/${route.page}.js`);
  return render({ params: route.params, query: route.query, signal, me });
}

function deadEnd(title, hint) {
  const back = h("a", { class: "button", href: "#/" }, "Browse skills");
  return h("div", {}, h("h1", { class: "visually-hidden" }, title), empty(title, hint, back));
}

function errorPage(error) {
  if (error.status === 404) return deadEnd("Not found", error.message);
  const again = h("button", { class: "button", onclick: show }, "Try again");
  return h("div", { class: "stack" }, h("h1", {}, "This page did not load"), failure(error), h("div", {}, again));
}

async function show() {
  const first = !visit;
  visit?.abort();
  const { signal } = (visit = new AbortController());
  if (!me) drawMasthead({});
  main.setAttribute("aria-busy", "true");
  const page = await pageFor(resolve(location.hash), signal).catch(errorPage);
  if (signal.aborted) return;
  main.replaceChildren(page);
  main.removeAttribute("aria-busy");
  const heading = main.querySelector("h1");
  document.title = [page.dataset?.title ?? heading?.textContent, "Skills"].filter(Boolean).join(" · ");
  heading?.setAttribute("tabindex", "-1");
  scrollTo(0, 0);
  (main.querySelector("[data-focus]") ?? (first ? null : heading ?? main))?.focus({ preventScroll: true });
}

function enter() {
  signedIn = true;
  return show();
}

function leave(why) {
  if (!signedIn) return;
  [signedIn, me, reason] = [false, null, why];
  signOut();
  show();
}

function searchOnSlash(event) {
  const typing = event.target.closest?.("input, textarea, select, dialog");
  if (event.key !== "/" || typing || event.ctrlKey || event.metaKey || !me) return;
  event.preventDefault();
  const box = document.getElementById("search");
  if (box) box.select();
  else location.hash = "#/?q=";
}

document.getElementById("skip").addEventListener("click", (event) => {
  event.preventDefault(); // The hash belongs to the router.
  main.focus();
});
addEventListener("hashchange", show);
addEventListener("signedout", () => leave("Your session has ended."));
addEventListener("keydown", searchOnSlash);
show();
