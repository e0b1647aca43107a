// A skill's page: its heading and tabs.
import { api, exactIntegers } from "../api.js";
import { h } from "../dom.js";
import { browseLink, skillLink } from "../router.js";
import { overview } from "../skill/overview.js";
import { badge, effectBadge, failure, notice } from "../ui.js";

const TABS = { "": "Overview", try: "Try it", health: "Health" };

/** Lines that a docstring wrapped are joined again; those of a list, or indented, keep their breaks. */
function paragraphsOf(description) {
  return description.split(/\n\s*\n/).filter(Boolean).map((text) => text.replace(/\n(?![\s*-]|\d+\. )/g, " "));
}

/** `reason` is the successor's name, or a sentence. */
function deprecation(reason) {
  const advice = /^\w+(@\d+)?$/.test(reason) ? ["Use ", h("a", { href: skillLink(reason) }, reason), " instead."] : reason;
  return notice("warn", "Deprecated", h("p", {}, advice));
}

async function content(tab, detail, paragraphs, context) {
  if (tab === "try") return (await import("../try/try.js")).tryIt(detail, context);
  if (tab === "health") return (await import("./health.js")).skillHealth(detail.skill.name, context);
  return overview(detail, paragraphs);
}

export async function render(context) {
  const { name, tab = "" } = context.params;
  const reviver = tab ? undefined : exactIntegers;
  const detail = await api(`/v1/catalog/skills/${encodeURIComponent(name)}`, { signal: context.signal, reviver });
  const { skill } = detail;
  const [summary, ...paragraphs] = paragraphsOf(skill.description);
  const tabs = Object.entries(TABS)
    .map(([key, label]) => h("a", { href: skillLink(name, key), "aria-current": key === tab ? "page" : null }, label));
  return h("div", { class: "stack skill", "data-title": tab ? `${TABS[tab]} · ${skill.name}` : skill.name },
    h("header", { class: "stack tight" },
      h("nav", { class: "crumbs small", "aria-label": "Breadcrumb" },
        h("a", { href: "#/" }, "Browse"), h("a", { href: browseLink({ package: skill.package }) }, skill.package)),
      h("div", { class: "row" },
        h("h1", { class: "mono" }, skill.name),
        effectBadge(skill.effect),
        badge(skill.version),
        detail.approval && badge("needs approval", "accent"),
        !detail.may_call && badge("view only")),
      summary && h("p", { class: "lead" }, summary)),
    skill.deprecated && deprecation(skill.deprecated),
    h("nav", { class: "tabs", "aria-label": "This skill" }, tabs),
    await content(tab, detail, paragraphs, context).catch(failure));
}
