"""The least version bump between two `skill.json` documents, and how to migrate."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from agent_skills_compat._edits import brief, same
from agent_skills_compat._permissions import beyond
from agent_skills_compat.comparison import Change, compare, fits

Bump = Literal["none", "patch", "minor", "major"]
_BUMPS: tuple[Bump, ...] = ("none", "patch", "minor", "major")
_EFFECTS = ("read", "idempotent", "write")
_SCHEMAS = {"input_schema": "input", "output_schema": "output", "settings_schema": "settings"}
_WORDING = ("description", "tags", "examples", "metadata")


@dataclass(frozen=True)
class ManifestChange:
    """One change to a skill, or to the whole package if `skill` is empty.

    If it is `undecidable`, `bump` is what it needs should it break callers.
    """

    skill: str
    path: str
    message: str
    bump: Bump
    id: str
    undecidable: bool = False
    witness: Any = None


@dataclass(frozen=True)
class ManifestDiff:
    """Everything that changed between two manifests."""

    changes: tuple[ManifestChange, ...] = ()

    @property
    def bump(self) -> Bump:
        """The least bump, not counting undecidable changes."""
        return _BUMPS[max((_BUMPS.index(c.bump) for c in self.changes if not c.undecidable), default=0)]

    @property
    def undecidable(self) -> tuple[ManifestChange, ...]:
        """The changes that a person has to judge."""
        return tuple(change for change in self.changes if change.undecidable)

    def guide(self) -> str:
        """A Markdown migration guide, which is empty if only wording changed."""
        decided = [change for change in self.changes if not change.undecidable]
        sections = {
            "Breaking changes": [change for change in decided if change.bump == "major"],
            "Changes that may break callers": list(self.undecidable),
            "Compatible changes": [change for change in decided if change.bump == "minor"],
        }
        return "\n".join(f"### {title}\n\n{''.join(map(_bullet, rows))}" for title, rows in sections.items() if rows)


def compare_manifests(old: Mapping[str, Any], new: Mapping[str, Any]) -> ManifestDiff:
    """Compare two decoded `skill.json` documents."""
    before, after = _skills(old), _skills(new)
    changes: list[ManifestChange] = []
    for name in sorted(before.keys() | after.keys()):
        if name not in after:
            advice = f" Its deprecation notice: {note}" if (note := before[name].get("deprecated")) else ""
            changes.append(_change(name, "", f"The skill was removed.{advice}", "major"))
        elif name not in before:
            changes.append(_change(name, "", "The skill is new.", "minor"))
        else:
            changes += _skill_changes(name, before[name], after[name])
    changes += _permission_changes(old.get("permissions") or {}, new.get("permissions") or {})
    return ManifestDiff(tuple(changes))


def _permission_changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[ManifestChange]:
    for key, entry in beyond(new, old):
        yield _change("", f"permissions.{key}", f'The package now asks for "{entry}".', "major")
    for key, entry in beyond(old, new):
        yield _change("", f"permissions.{key}", f'The package no longer asks for all of "{entry}".', "minor")


def _skills(manifest: Mapping[str, Any]) -> dict[str, Any]:
    skills = manifest.get("skills") if isinstance(manifest, Mapping) else None
    if not isinstance(skills, list) or not all(isinstance(skill, dict) and "name" in skill for skill in skills):
        raise ValueError('a manifest is a decoded skill.json: an object with a list of named "skills"')
    if manifest.get("format", 1) != 1:
        raise ValueError(f"manifest format {manifest['format']!r} is not known. Upgrade agent-skills-compat.")
    return {skill["name"]: skill for skill in skills}


def _change(skill: str, path: str, message: str, bump: Bump, *context: Any, **fields: Any) -> ManifestChange:
    digest = hashlib.sha256(json.dumps([skill, path, message, context], sort_keys=True).encode()).hexdigest()
    return ManifestChange(skill, path, message, bump, digest[:10], **fields)


def _skill_changes(name: str, old: dict[str, Any], new: dict[str, Any]) -> Iterator[ManifestChange]:
    for key in sorted(old.keys() | new.keys()):
        before, after = old.get(key) or None, new.get(key) or None
        if key == "contract" and before and after:  # Its callers are promised as much as the skill's own.
            yield from _skill_changes(old.get("implements", name), _contract(old), _contract(new))
            continue
        if same(before, after):
            continue
        if key in _SCHEMAS:
            yield from _schema_changes(name, _SCHEMAS[key], before or {}, after or {})
        elif key in _WORDING:
            yield _change(name, key, f"The {key} changed.", "patch", before, after)
        else:
            message = f"It changed from {brief(before)} to {brief(after)}."
            yield _change(name, key, message, "major" if _takes_away(key, before, after) else "minor", before, after)


def _contract(skill: dict[str, Any]) -> dict[str, Any]:
    return {key: skill.get(key) for key in ("input_schema", "output_schema")} | dict(skill["contract"])


def _takes_away(key: str, before: Any, after: Any) -> bool:
    if key == "capabilities":
        return not (before or {}).items() <= (after or {}).items()
    if key == "effect":
        return before not in _EFFECTS or after not in _EFFECTS or _EFFECTS.index(after) > _EFFECTS.index(before)
    return key == "stream" or (key == "implements" and before is not None)


def _schema_changes(name: str, part: str, old: dict[str, Any], new: dict[str, Any]) -> Iterator[ManifestChange]:
    if part == "settings":  # Nobody has configured a setting that did not exist.
        empty = {"type": "object", "properties": {}}
        comparison = fits(empty | old, empty | new, closed=True)
    else:
        comparison = compare(old, new, "input" if part == "input" else "output")
    for change in comparison.changes or (Change("$", "The schema was rewritten.", False, kind="wording"),):
        # An open schema admits the loss of a field, but its reader or the person who set it does not.
        lost = change.kind == "removed" and part != "input"
        bump: Bump = (
            "major" if lost or change.breaking is not False else "patch" if change.kind == "wording" else "minor"
        )
        doubt = change.breaking is None and not lost
        # A message may abridge, so an acknowledgement is tied to the rules on both sides.
        context = [_rules(old), _rules(new)] if doubt else []
        path = part + change.path[1:]
        yield _change(name, path, change.message, bump, *context, undecidable=doubt, witness=change.witness)


def _rules(node: Any) -> Any:
    if isinstance(node, dict):
        return {k: _rules(v) for k, v in node.items() if k not in ("description", "title") or not isinstance(v, str)}
    return [_rules(item) for item in node] if isinstance(node, list) else node


def _code(text: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    pad = " " * ("`" in text)
    return fence + pad + text.replace("\n", " ") + pad + fence


def _bullet(change: ManifestChange) -> str:
    place = ", ".join(_code(part) for part in (change.skill, change.path) if part)
    text = re.sub(r"([\\`*_\[\]<>&])", r"\\\1", " ".join(change.message.split()))
    if change.witness is not None:
        lead = "Be ready for results such as" if change.path.startswith("output") else "Change values such as"
        text += f" {lead} {_code(brief(change.witness, 300))}."
    return f"- {place}: {text}{f' (id {_code(change.id)})' if change.undecidable else ''}\n"
