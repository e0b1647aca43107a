"""One `[slash.NAME]` table, fitted to its skill's input."""

from collections import defaultdict
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

from agent_skills_core.repair import branches
from agent_skills_core.suggest import did_you_mean

from agent_skills_runtime.config import SlashConfig
from agent_skills_runtime.package import SkillInfo
from agent_skills_runtime.slash.values import Field
from agent_skills_runtime.slash.words import Key, MistakeError, Words, fold


class Command:
    """Raises `ValueError` if the table does not fit the skill."""

    def __init__(self, name: str, table: SlashConfig, info: SkillInfo) -> None:
        self.name, self.table, self.info = name, table, info
        schema = info.spec.input_schema
        shapes = list(branches(schema, schema))
        fields = {key: Field(key, node, schema) for s in shapes for key, node in s.get("properties", {}).items()}
        self._preset = table.defaults | table.fixed
        self._required = [
            k for k in fields if k not in self._preset and all(k in s.get("required", ()) for s in shapes)
        ]
        first = [key for key in fields if key not in table.fixed][:1]
        args = (self._required or first) if table.args is None else table.args
        self._positions = [arg.removesuffix("...") for arg in args]
        self._rest = self._positions[-1] if args and args[-1].endswith("...") else None
        self._fields = {key: field for key, field in fields.items() if key not in table.fixed}
        self._folded = {fold(key): field for key, field in self._fields.items()}
        for key in (*self._positions, *self._preset):
            if key not in fields:
                raise ValueError(f'{info.name} has no field "{key}"{did_you_mean(key, fields)}')
        self._check_order(args)

    @property
    def usage(self) -> str:
        """Such as `/weather <city> [days] [units=...]`."""
        parts = [f"/{self.name}"]
        named = [key for key in self._fields if key not in self._positions]
        # Named arguments come before free text, which would swallow them.
        for key in sorted([*self._positions, *named], key=lambda key: key == self._rest):
            if key in named:
                parts.append(f"{key}=..." if key in self._required else f"[{key}=...]")
            else:
                shown = key + "..." * (key == self._rest)
                parts.append(f"<{shown}>" if key in self._required else f"[{shown}]")
        return " ".join(parts)

    def to_json(self) -> dict[str, Any]:
        """What `/help` tells of it."""
        return {
            "name": self.name,
            "aliases": list(self.table.aliases),
            "usage": self.usage,
            "description": self.table.description or self.info.spec.summary,
            "arguments": {key: field.description for key, field in self._fields.items()},
            "skill": self.info.name,
            "effect": self.info.spec.effect.value,
            "deprecated": self.table.deprecated,
        }

    def arguments(self, text: str) -> dict[str, Any]:
        """The skill's arguments for the text after the command. Raises `MistakeError`."""
        words = Words(text)
        typed: dict[str, list[str]] = defaultdict(list)
        free = list(self._positions)
        while words.more():
            place = self._fields[free[0]] if free else None
            is_text = place is not None and place.name == self._rest and not place.is_list
            if (key := words.key()) and (field := self._named(key, is_text)):
                typed[field.name] += _named_value(words, key, field)
            elif place is None:
                raise MistakeError("there are too many arguments. Put quotes around a value with spaces")
            else:
                field = place
                typed[field.name] += [words.rest()] if is_text else words.items() if field.is_list else [words.word()]
            if field.name in free and not (field.name == self._rest and field.is_list):
                free.remove(field.name)
        if missing := [key for key in self._required if key not in typed]:
            raise MistakeError(f"{' and '.join(missing)} must be given")
        return deepcopy(self._preset) | {key: self._fields[key].value(texts) for key, texts in typed.items()}

    def _named(self, key: Key, may_be_text: bool) -> Field | None:
        if field := self._fields.get(key.name) or self._folded.get(fold(key.name)):
            return field
        hint = did_you_mean(key.name, self._fields)
        if may_be_text and not hint and not key.dashed:
            return None
        raise MistakeError(f'there is no argument "{key.name[:80]}"{hint}. If it is a value, put it in quotes')

    def _check_order(self, args: Sequence[str]) -> None:
        if any(arg.endswith("...") for arg in args[:-1]):
            raise ValueError('only the last of args may end in "..."')
        given = [*self._positions, *self.table.fixed]
        if twice := [key for key in given if given.count(key) > 1] or self.table.fixed.keys() & self.table.defaults:
            raise ValueError(f"{min(twice)} is named twice in args, defaults and fixed")
        for earlier, later in zip(self._positions, self._positions[1:], strict=False):
            if later in self._required and earlier not in self._required:
                raise ValueError(f"in args, the optional {earlier} must come after {later}, or be left out")


def _named_value(words: Words, key: Key, field: Field) -> list[str]:
    words.skip(key)
    if field.is_switch and not key.equals:
        return ["true"]
    if not words.more() or (words.key() and not words.touches(key)):
        raise MistakeError(f"{field.name} needs a value")
    return words.items() if field.is_list else [words.word()]
