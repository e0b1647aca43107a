"""Typed words as the values that a schema wants. What does not fit stays text, for the skill to refuse."""

import unicodedata
from contextlib import suppress
from typing import Any

from agent_skills_core.repair import branches, item_choices
from agent_skills_core.spec import Schema
from pydantic_core import from_json

from agent_skills_runtime.slash.words import MistakeError, fold

_SWITCHES = dict.fromkeys(("true", "yes", "on", "是"), True) | dict.fromkeys(("false", "no", "off", "否"), False)


class Field:
    """One field of a skill's input."""

    def __init__(self, name: str, node: Any, root: Schema) -> None:
        self.name = name
        self._root = root
        self._choices = list(branches(node, root))
        self.description: str = node.get("description", "") if isinstance(node, dict) else ""
        types = _types(self._choices) - {"null"}
        self.is_switch = types == {"boolean"}
        self.is_list = types == {"array"}

    def value(self, texts: list[str]) -> Any:
        """The value of what was typed for it. Raises `MistakeError`."""
        if not self.is_list:
            if len(texts) > 1:
                raise MistakeError(f"{self.name} is given twice")
            return _scalar(texts[0], self._choices)
        items = item_choices(self._choices, 0, self._root)
        return [_scalar(text, items) for text in texts]


def _types(choices: list[Schema]) -> set[str]:
    declared = (choice.get("type", "string") for choice in choices)
    return {name for each in declared for name in (each if isinstance(each, list) else [each])}


def _scalar(text: str, choices: list[Schema]) -> Any:
    allowed = [v for choice in choices for v in ([choice["const"]] if "const" in choice else choice.get("enum", ()))]
    if text not in allowed and len(near := [v for v in allowed if fold(str(v)) == fold(text)]) == 1:
        return near[0]
    if "string" in (types := _types(choices)):
        return text
    if "boolean" in types and fold(text) in _SWITCHES:
        return _SWITCHES[fold(text)]
    with suppress(ValueError, TypeError):
        return from_json(text if "object" in types else unicodedata.normalize("NFKC", text), allow_inf_nan=False)
    return text
