"""The list of skills, one skill's page, and the graph."""

from collections import Counter
from typing import Any

from agent_skills_core import ErrorKind
from agent_skills_core.injection import setting_variable
from agent_skills_runtime import SkillInfo
from agent_skills_runtime.permissions import review
from agent_skills_runtime.stats import NOT_ERRORS

from agent_skills_server.catalog.view import View
from agent_skills_server.listing import entry

_MEANINGS = {
    ErrorKind.INVALID_INPUT: "The arguments are wrong. The message names the field.",
    ErrorKind.NOT_FOUND: "What was asked for does not exist.",
    ErrorKind.FORBIDDEN: "The host does not allow this, or approval was refused.",
    ErrorKind.APPROVAL_REQUIRED: "A person must approve the call first.",
    ErrorKind.CONFLICT: "It clashes with existing state, such as a used idempotency key.",
    ErrorKind.REJECTED: "The upstream service understood, and said no.",
    ErrorKind.UPSTREAM_AUTH: "The upstream service refused the skill's credentials.",
    ErrorKind.RATE_LIMITED: "Too many calls. A later try may work.",
    ErrorKind.UNAVAILABLE: "The upstream service cannot be reached, or failed. A later try may work.",
    ErrorKind.TIMEOUT: "There was no result by the deadline.",
    ErrorKind.CIRCUIT_OPEN: "The skill keeps failing, so calls are paused.",
    ErrorKind.CRASHED: "The skill's process died.",
    ErrorKind.MISCONFIGURED: "A setting is missing or wrong, or the package is broken.",
    ErrorKind.INVALID_OUTPUT: "The result breaks the skill's own schema.",
    ErrorKind.INTERNAL: "The skill failed in a way that it did not foresee. The server's log has more.",
}


def row(view: View, info: SkillInfo) -> dict[str, Any]:
    """A skill in the list. Calls count from the server's start."""
    traffic, spec = view.traffic(info), info.spec
    endings = [ending for reading in traffic for ending in reading["endings"].items()]
    answering = view.answering(info)
    return {
        "name": info.name,
        "ref": info.pin,
        "version": info.version,
        "package": info.package,
        "summary": spec.summary,
        "effect": spec.effect,
        "tags": spec.tags,
        "deprecated": spec.deprecated,
        "kind": view.kind(info),
        "updated": view.packages[info.package].updated,
        "calls": sum(count for _, count in endings),
        "errors": sum(count for ending, count in endings if ending not in NOT_ERRORS),
        "last_called": max((r["past"]["last_called"] or 0 for r in traffic if r["past"]), default=0) or None,
        "may_call": view.principal.may_call(info),
        "needs_settings": bool(answering) and all(_missing_settings(view, member) for member in answering),
    }


def detail(view: View, info: SkillInfo) -> dict[str, Any]:
    """All that a skill's page shows."""
    answering, traffic = view.answering(info), view.traffic(info)
    approval = any((table := view.config.skill.get(member.name)) and table.approval for member in answering)
    kinds = {ErrorKind.INVALID_INPUT, ErrorKind.TIMEOUT, ErrorKind.INTERNAL, *info.spec.errors}
    kinds |= {ErrorKind.APPROVAL_REQUIRED} if approval else set()
    kinds |= {ErrorKind.MISCONFIGURED} if info.spec.settings_schema else set()
    seen = {ending for reading in traffic for ending in reading["endings"]}
    callers: Counter[str] = Counter()
    for reading in traffic:
        callers.update(reading["past"]["callers"] if reading["past"] else {})
    missing = {each["line"]: each for member in answering for each in _missing_settings(view, member)}
    return {
        "skill": entry(info, view.by_name),
        "may_call": view.principal.may_call(info),
        "approval": approval,
        "error_kinds": [{"kind": k, "meaning": text} for k, text in _MEANINGS.items() if k in kinds or k in seen],
        "permissions": [] if view.kind(info) == "contract" else _permissions(view, info),
        "missing_settings": list(missing.values()),
        "used_by": {
            "flows": sorted({flow.name for flow in view.skills if info.name in view.uses(flow)}),
            "contracts": [name for name, members in view.contracts.items() if info.name in (m.name for m in members)],
            "callers": [{"name": name, "calls": calls} for name, calls in callers.most_common() if view.knows(name)],
        },
        "versions": [other.pin for other in view.skills if other.name == info.name],
    }


def graph(view: View) -> dict[str, Any]:
    """Who holds, implements and uses whom. The majors of a skill are one node."""
    ids = {info.name: f"{view.kind(info)}:{info.name}" for info in view.skills}
    edges = [(ids[m.name], ids[name], "implements") for name, members in view.contracts.items() for m in members]
    for info in view.skills:
        if view.kind(info) != "contract":
            edges.append((f"package:{info.package}", ids[info.name], "holds"))
        edges += [(ids[info.name], ids[used], "uses") for used in sorted(view.uses(info))]
    nodes = [*sorted({start for start, _, kind in edges if kind == "holds"}), *ids.values()]
    return {
        "nodes": [{"id": node, "kind": node.partition(":")[0], "name": node.partition(":")[2]} for node in nodes],
        "edges": [{"from": start, "to": end, "kind": kind} for start, end, kind in dict.fromkeys(edges)],
    }


def _missing_settings(view: View, info: SkillInfo) -> list[dict[str, str]]:
    if not (schema := info.spec.settings_schema):
        return []
    return [
        {
            "name": name,
            "description": schema["properties"][name].get("description", ""),
            "line": f'export {setting_variable(info.package, name)}="..."',
        }
        for name in view.packages[info.package].settings.missing(schema)
    ]


def _permissions(view: View, info: SkillInfo) -> list[dict[str, Any]]:
    """Hosts and paths may come from settings, so only whoever manages the package sees them filled in."""
    found, manages = review(view.packages[info.package], view.config), view.principal.manages(info.package)
    lines = {line.partition(" ")[0]: line for line in found.lines} if manages else {}
    return [
        {
            "kind": need.key,
            "what": (manages and need.target) or need.declared,
            "granted": need.status.startswith("granted"),
            "status": need.status,
            "line": lines.get(need.key) if need.status == "not granted" else None,
        }
        for need in found.needs
    ]
