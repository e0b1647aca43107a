"""Tools in each provider's words, and within its limits."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any, Literal, get_args

from agent_skills_core.repair import repair
from agent_skills_core.spec import Schema

from agent_skills_runtime.toolset.flatten import flatten, without_references
from agent_skills_runtime.toolset.names import distinct_names, field_name
from agent_skills_runtime.toolset.strict import AnthropicBudget, for_openai, without_filler

Provider = Literal["openai", "openai-responses", "anthropic", "gemini"]
_MOST_TOOLS = {"openai": 128, "openai-responses": 128, "gemini": 512}


class Tool:
    """One function as a model sees it. `parameters` is a flat schema that is tied to no provider."""

    def __init__(self, name: str, description: str, schema: Schema) -> None:
        self.name = name
        self.description = description
        self._flat = flat = flatten(schema)
        self._fields = distinct_names(flat["properties"], field_name)
        self.parameters = {**flat, "properties": {new: flat["properties"][old] for new, old in self._fields.items()}}
        if "required" in flat:
            self.parameters["required"] = [field_name(name) for name in flat["required"]]
        self.openai_strict = for_openai(self.parameters)

    def arguments(self, sent: Any) -> Any:
        """What a model sent, as values or JSON text, in the terms of the original schema."""
        values = sent if isinstance(sent, dict) else repair(sent, {"type": "object"})
        if not isinstance(values, dict):
            return values
        values = {self._fields.get(key, key): value for key, value in values.items()}
        return without_filler(values, self._flat) if self.openai_strict else values


def check_provider(provider: str) -> None:
    """Raise `ValueError` for a provider that has no format here."""
    if provider not in get_args(Provider):
        raise ValueError(f"unknown provider {provider!r}. Use one of: {', '.join(get_args(Provider))}.")


def definitions(tools: Sequence[Tool], provider: Provider) -> list[dict[str, Any]]:
    """The tools of one request. Raises `ValueError` if the provider takes fewer."""
    check_provider(provider)
    if len(tools) > (most := _MOST_TOOLS.get(provider, len(tools))):
        raise ValueError(f"{provider} takes {most} tools, and there are {len(tools)}. Use compact= or include=.")
    budget = AnthropicBudget()

    def define(tool: Tool) -> dict[str, Any]:
        head = {"name": tool.name, "description": tool.description}
        if provider == "gemini":
            return {**head, "parametersJsonSchema": without_references(tool.parameters)}
        if provider == "anthropic":
            strict = budget.spend(tool.parameters)
            return {**head, "input_schema": strict or tool.parameters, **({"strict": True} if strict else {})}
        function = {**head, "parameters": tool.openai_strict or tool.parameters, "strict": bool(tool.openai_strict)}
        return {"type": "function", "function": function} if provider == "openai" else {"type": "function", **function}

    return [deepcopy(define(tool)) for tool in tools]
