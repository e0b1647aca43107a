// The Overview tab of a skill's page.
import { h } from "../dom.js";
import { browseLink, skillLink } from "../router.js";
import { badge, code, count, duration, notice, table } from "../ui.js";
import { schemaTable } from "./schema.js";
import { usage } from "./usage.js";

const EFFECTS = {
  read: "Changes nothing",
  idempotent: "Changes something; safe to repeat",
  write: "Changes something; a repeat does it again",
};
const ISOLATIONS = { none: "None: inside the server", process: "A process of its own", sandbox: "A sandbox" };

const section = (title, ...content) => h("section", { class: "section" }, h("h2", {}, title), content);
const quiet = (text) => h("p", { class: "muted" }, text);
const link = (name) => h("a", { class: "mono", href: skillLink(name) }, name);

function facts(entries) {
  return h("dl", { class: "facts" }, entries.filter(([, value]) => value && value.length !== 0)
    .map(([term, value]) => h("div", {}, h("dt", {}, term), h("dd", {}, value))));
}

function missingSettings(missing) {
  if (missing.length === 0) return null;
  return notice("warn", `Calls fail until ${missing.length === 1 ? "this setting is" : "these settings are"} set`,
    missing.map(({ name, description, line }) =>
      [h("p", {}, h("code", {}, name), description && `: ${description}`), code(line)]),
    quiet("Set them in the server's environment, then start it again."));
}

function permissions(asked) {
  if (asked.length === 0) return quiet("None are declared.");
  return table(["Kind", "What", "State"], asked.map(({ kind, what, granted, status, line }) => [
    kind,
    h("div", { class: "stack tight" }, h("code", { class: "wraps" }, what), !granted && line && code(line)),
    badge(status, granted ? "good" : "warn"),
  ]));
}

function errorKinds(kinds) {
  return table(["Kind", "Meaning"], kinds.map(({ kind, meaning }) => [h("code", {}, kind), meaning]));
}

function about({ skill, versions, approval }, ref) {
  return facts([
    ["Version", skill.version],
    ["Other majors", versions.filter((other) => other !== ref).map(link)],
    ["Package", h("a", { href: browseLink({ package: skill.package }) }, skill.package)],
    ["Distribution", skill.distribution],
    ["Effect", EFFECTS[skill.effect]],
    ["Approval", approval && "Needed for each call"],
    ["Isolation", ISOLATIONS[skill.isolation] ?? skill.isolation],
    ["Timeout", skill.timeout && duration(skill.timeout)],
    ["Cached for", skill.cache_ttl && duration(skill.cache_ttl)],
    ["Tags", skill.tags.map((tag) => h("a", { href: browseLink({ tag }) }, badge(tag)))],
  ]);
}

function usedBy({ flows, contracts, callers }) {
  if (flows.length + contracts.length + callers.length === 0) return quiet("No flow or caller that you can see.");
  const tally = ({ name, calls }) => h("span", { class: "caller" }, name, " ", h("span", { class: "muted" }, count(calls, "call")));
  return facts([["Flows", flows.map(link)], ["Contracts", contracts.map(link)], ["Callers", callers.map(tally)]]);
}

export function overview(detail, paragraphs) {
  const { skill } = detail;
  // Pinning the major keeps a copied call working when the next major arrives.
  const pinned = `${skill.name}@${Number(/^(?:\d+!)?v?(\d+)/.exec(skill.version)?.[1] ?? 0)}`;
  const ref = detail.versions.includes(pinned) ? pinned : skill.name;
  const graph = h("a", { href: `#/graph?${new URLSearchParams({ focus: skill.name })}` }, "Show in the graph");
  return h("div", { class: "overview" },
    h("div", { class: "stack loose" },
      missingSettings(detail.missing_settings),
      paragraphs.length > 0 && section("Description", paragraphs.map((text) => h("p", { class: "prose" }, text))),
      section("Input", schemaTable(skill.input_schema, { none: "It takes no arguments.", marksRequired: true })),
      section("Output", skill.stream && quiet("The items arrive one by one, as a stream."),
        schemaTable(skill.output_schema, { none: "It returns no fields." })),
      section("Call it", usage(skill, ref)),
      section("Errors", errorKinds(detail.error_kinds)),
      section("Permissions", permissions(detail.permissions))),
    h("aside", { class: "stack loose" }, section("About", about(detail, ref)), section("Used by", usedBy(detail.used_by), graph)));
}
