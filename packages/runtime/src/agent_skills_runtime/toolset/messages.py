"""Each provider's tool calls, and the messages that answer them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from agent_skills_runtime.toolset.definitions import Provider, check_provider
from agent_skills_runtime.toolset.results import ToolResult

_PARTS = {"openai": "tool_calls", "openai-responses": "output", "anthropic": "content", "gemini": "parts"}


class ToolCall(NamedTuple):
    """One call that a model asked for."""

    id: str | None
    name: str
    arguments: Any


def tool_calls(provider: Provider, message: Any) -> list[ToolCall]:
    """The function calls in a response, its message or the list of its parts, as JSON values or SDK objects."""
    check_provider(provider)
    if choices := _get(message, "choices") or _get(message, "candidates"):
        message = _get(choices[0], "message") or _get(choices[0], "content") or []
    parts = message if isinstance(message, list) else _get(message, _PARTS[provider])
    if parts is None and _get(message, "role") is None:
        raise ValueError(f"this is not a message from {provider}: it has no {_PARTS[provider]}")
    calls = []
    for part in parts if isinstance(parts, list) else ():
        kind = _get(part, "type")
        if provider == "openai" and (function := _get(part, "function")):
            calls.append(ToolCall(_get(part, "id"), _get(function, "name"), _get(function, "arguments")))
        elif provider == "openai-responses" and kind == "function_call":
            calls.append(ToolCall(_get(part, "call_id"), _get(part, "name"), _get(part, "arguments")))
        elif provider == "anthropic" and kind == "tool_use":
            calls.append(ToolCall(_get(part, "id"), _get(part, "name"), _get(part, "input")))
        elif provider == "gemini" and (function := _get(part, "functionCall") or _get(part, "function_call")):
            calls.append(ToolCall(_get(function, "id"), _get(function, "name"), _get(function, "args")))
    return calls


def answers(provider: Provider, done: Sequence[tuple[ToolCall, ToolResult]]) -> list[dict[str, Any]]:
    """What to add to the conversation, after the model's own message."""
    if provider == "openai" or not done:
        return [{"role": "tool", "tool_call_id": call.id, "content": result.text} for call, result in done]
    if provider == "openai-responses":
        return [{"type": "function_call_output", "call_id": call.id, "output": result.text} for call, result in done]
    if provider == "anthropic":
        blocks = [
            {"type": "tool_result", "tool_use_id": call.id, "content": result.text, "is_error": result.is_error}
            for call, result in done
        ]
        return [{"role": "user", "content": blocks}]
    responses = [
        {"name": call.name, "response": {"error" if result.is_error else "output": result.text}}
        | ({"id": call.id} if call.id else {})
        for call, result in done
    ]
    return [{"role": "user", "parts": [{"functionResponse": response} for response in responses]}]


def _get(source: Any, key: str) -> Any:
    return source.get(key) if isinstance(source, Mapping) else getattr(source, key, None)
