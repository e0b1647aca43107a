"""An outcome as a tool's result."""

from typing import Any

from agent_skills_core import Effect, File, SkillError
from agent_skills_runtime import Outcome, SkillInfo
from agent_skills_runtime.executors.schema_walk import is_file, rewrite
from pydantic_core import to_json

from agent_skills_server.mcp.exchange import Exchange
from agent_skills_server.mcp.files import content_block

OUTCOME_KEY = "agent-skills/outcome"


def tool_result(outcome: Outcome, info: SkillInfo | None, exchange: Exchange) -> dict[str, Any]:
    """Text for the model, structured content for programs, and the rest of the envelope in `_meta`."""
    envelope = outcome.to_json()
    data = envelope.pop("data")
    result: dict[str, Any] = {"resultType": "complete", "isError": outcome.error is not None}
    result["_meta"] = {OUTCOME_KEY: envelope}
    if outcome.error is not None:
        result["content"] = [{"type": "text", "text": _explain(outcome.error, info)}]
        return result
    text, blocks = to_json(data, inf_nan_mode="null"), []
    if isinstance(data, dict):  # The SDK would copy the output, and it would be encoded a second time.
        result["structuredContent"], exchange.structured = {}, text

    def lift(part: Any, shapes: list[dict[str, Any]], place: object) -> Any:
        if not is_file(part, shapes) or not part.keys() >= {"name", "size"}:
            return part
        blocks.append(content_block(part, File(part["name"], b"").media_type, exchange.version))
        return {key: value for key, value in part.items() if key != "base64"}

    if b'"size":' in text and (b'"base64":' in text or b'"ref":' in text):
        text = to_json(rewrite(data, info.spec.output_schema if info else {}, lift), inf_nan_mode="null")
    result["content"] = [{"type": "text", "text": text.decode()}, *filter(None, blocks)]
    return result


def _explain(error: SkillError, info: SkillInfo | None) -> str:
    lines = [f"{error.kind.value}: {error.message}"]
    if info is None or info.spec.effect is Effect.WRITE:
        lines.append(
            "Nothing was changed."
            if error.applied is False
            else "The change may have been made. Find out before you call this tool again."
        )
    if error.retry_after is not None:
        lines.append(f"Wait {error.retry_after:.3g} s before another try.")
    return "\n".join(lines)
