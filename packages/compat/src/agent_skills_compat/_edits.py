"""Lists what was edited between two schemas, place by place, without judging it."""

import json
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from agent_skills_compat._formula import LIMITS, UNMODELLED, resolve

_RULES = (
    *("type", "enum", "const", *LIMITS, "$ref", "allOf", "anyOf", "oneOf", "not", "if", "then", "else"),
    *("prefixItems", "items", "additionalProperties", "patternProperties", "propertyNames", "dependentRequired"),
    *("dependentSchemas", "minContains", "maxContains", *UNMODELLED),
)
_STRUCTURE = ("properties", "required", "$defs", "definitions", "default", "contentSchema")

Step = tuple[str, Any]
"""A keyword that leads into a value, and the field's name or the item's position if it has one."""


@dataclass(frozen=True)
class Edit:
    """`old` and `new` are the rules that the edit touches, as schemas of the value at `steps`."""

    steps: tuple[Step, ...]
    message: str
    kind: Literal["rule", "removed", "default", "wording"]
    old: Any = True
    new: Any = True
    field: str | None = None
    embedded: bool = False
    """Then `old` and `new` describe the JSON inside a string, and are None where it is plain text."""

    @property
    def path(self) -> str:
        steps = [*self.steps, *([] if self.field is None else [("properties", self.field)])]
        marks = {"properties": ".{}", "prefixItems": "[{}]", "items": "[*]", "additionalProperties": ".*"}
        return "$" + "".join(marks[keyword].format(key) for keyword, key in steps)


def brief(value: Any, most: int = 120) -> str:
    """A value as JSON, cut to fit in a sentence."""
    text = json.dumps(value, ensure_ascii=False, sort_keys=True)
    return text if len(text) <= most else f"{text[:most]}... ({len(text):,} characters)"


def same(old: Any, new: Any) -> bool:
    """Equality of JSON, in which true is not 1."""
    return bool(old == new) and json.dumps(old, sort_keys=True) == json.dumps(new, sort_keys=True)


def edits(old_root: Any, new_root: Any) -> Iterator[Edit]:
    """Each edit once: one in a shared definition is shown at its shallowest use."""
    queue: deque[tuple[tuple[Step, ...], Any, Any]] = deque([((), old_root, new_root)])
    seen: dict[tuple[int, int], Any] = {}
    while queue:
        steps, before, after = queue.popleft()
        if (id(before), id(after)) in seen and isinstance(before, dict):
            continue
        seen[id(before), id(after)] = (before, after)  # Holding them keeps their ids from being reused.
        old, new = _inline(before, old_root), _inline(after, new_root)
        if not same(old.get("default", "none"), new.get("default", "none")):
            yield Edit(steps, _sentence("default", old, new), "default")
        if "contentSchema" in old or "contentSchema" in new:
            inner = old.get("contentSchema"), new.get("contentSchema")
            yield Edit(steps, "The JSON that the string holds changed.", "rule", *inner, embedded=True)
        notes = [k for k in sorted({*old, *new} - {*_RULES, *_STRUCTURE}) if old.get(k) != new.get(k)]
        if notes:
            yield Edit(steps, f"The {' and '.join(notes)} changed.", "wording")
        if any(keyword in side for keyword in ("anyOf", "oneOf") for side in (old, new)):
            ours, theirs = _members(before, old, old_root), _members(after, new, new_root)
            gone, added = [k for k in ours if k not in theirs], [k for k in theirs if k not in ours]
            words = [f"It can no longer be {label}." for label in gone] + [f"It can now be {label}." for label in added]
            if all("anyOf" in side or "oneOf" in side for side in (old, new)):
                words += [_sentence(k, old, new) for k in _RULES if k[-2:] != "Of" and old.get(k) != new.get(k)]
            if words:
                yield Edit(steps, " ".join(words), "rule", before, after)
            for label in ours:
                if label in theirs:
                    queue.append((steps, _bare(ours[label], before), _bare(theirs[label], after)))
            continue
        fields = [dict.fromkeys(side.get("required", ()), True) | side.get("properties", {}) for side in (old, new)]
        yield from _field_edits(steps, old, new, fields)
        queue += [((*steps, ("properties", k)), part, fields[1][k]) for k, part in fields[0].items() if k in fields[1]]
        entered = [k for k in ("items", "additionalProperties") if all(isinstance(s.get(k), dict) for s in (old, new))]
        queue += [((*steps, (k, None)), old[k], new[k]) for k in entered]
        if len(old.get("prefixItems", ())) == len(new.get("prefixItems", ())):
            entered.append("prefixItems")
            pairs = zip(old.get("prefixItems", ()), new.get("prefixItems", ()), strict=True)
            queue += [((*steps, ("prefixItems", index)), *pair) for index, pair in enumerate(pairs)]
        changed = [k for k in _RULES if k not in entered and not same((k in old, old.get(k)), (k in new, new.get(k)))]
        if changed:
            rules = [
                {"properties": dict.fromkeys(s.get("properties", ()), True)} | {k: s[k] for k in changed if k in s}
                for s in (old, new)
            ]
            yield Edit(steps, " ".join(_sentence(k, old, new) for k in changed), "rule", rules[0], rules[1])


def _field_edits(steps: tuple[Step, ...], old: Any, new: Any, fields: list[dict[str, Any]]) -> Iterator[Edit]:
    required = [set(side.get("required", ())) for side in (old, new)]
    for name in fields[0] | fields[1]:
        rules: list[dict[str, Any]] = [{"required": [name] if name in names else []} for names in required]
        state = "required" if name in required[1] else "optional"
        if name in fields[0] and name in fields[1]:
            if rules[0] != rules[1]:
                yield Edit(steps, f"The field is now {state}.", "rule", rules[0], rules[1], name)
            continue
        for rule, side, known in zip(rules, (old, new), fields, strict=True):
            rule["properties"] = {name: known.get(name, side.get("additionalProperties", True))}
        if name in fields[0]:
            yield Edit(steps, "The field was removed.", "removed", rules[0], rules[1], name)
        else:
            yield Edit(steps, f"The field is new and {state}.", "rule", rules[0], rules[1], name)


def _inline(schema: Any, root: Any) -> dict[str, Any]:
    if not isinstance(schema, dict):
        return {"not": {}} if schema is False else {}
    followed = set()
    while (
        "$ref" in schema
        and schema["$ref"] not in followed
        and isinstance(target := resolve(root, schema["$ref"]), dict)
    ):
        followed.add(schema["$ref"])
        schema = target | {k: v for k, v in schema.items() if k != "$ref"}
    return dict(schema)


def _bare(member: Any, parent: Any) -> Any:
    """A lone schema that stands for a union's member, without the notes that were compared already."""
    if member is not parent or not isinstance(member, dict):
        return member
    return {k: v for k, v in member.items() if k not in ("default", "description", "title")}


def _members(raw: Any, schema: dict[str, Any], root: Any) -> dict[str, Any]:
    """A union's members by a label that survives their being edited, renamed or moved."""
    members: dict[str, Any] = {}
    for member in schema.get("anyOf", schema.get("oneOf", [raw])):
        shape = _inline(member, root)
        tags = [
            f"{k} {brief(v['const'])}"
            for k, v in shape.get("properties", {}).items()
            if isinstance(v, dict) and "const" in v
        ]
        label = str(shape.get("type", "another value")) + (f" with {tags[0]}" if tags else "")
        members[f"{label} (option {len(members) + 1})" if label in members else label] = member
    return members


def _sentence(keyword: str, old: dict[str, Any], new: dict[str, Any]) -> str:
    if keyword not in old:
        return f"It now has {keyword} {brief(new[keyword])}."
    if keyword not in new:
        return f"It no longer has {keyword} {brief(old[keyword])}."
    if keyword == "enum":
        before, after = ({brief(value): None for value in side["enum"]} for side in (old, new))
        words = [f"It can no longer be {value}." for value in before if value not in after]
        words += [f"It can now be {value}." for value in after if value not in before]
        return " ".join(words) or "Its values were reordered."
    return f"Its {keyword} changed from {brief(old[keyword])} to {brief(new[keyword])}."
