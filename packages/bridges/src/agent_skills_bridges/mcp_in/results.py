"""A tool's result as a skill's."""

import asyncio
import mimetypes
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from agent_skills_core import ErrorKind, SkillError
from agent_skills_core.call import Call
from agent_skills_core.file import file_from_json, file_to_json
from agent_skills_core.validation import broken_output

from agent_skills_bridges.mcp_in.specs import Tool, files_key, is_wrapped

if TYPE_CHECKING:
    from mcp_types import CallToolResult


async def data_of(result: "CallToolResult", tool: Tool, call: Call) -> Any:
    """Raises `SkillError` if the tool failed, which it may have done halfway."""
    texts: list[str] = []
    sources: list[dict[str, str]] = []
    for at, block in enumerate(result.content, 1):
        if block.type == "text":
            texts.append(block.text)
        elif block.type == "resource_link":
            texts.append(f"{block.name}: {block.uri}")
        elif block.type == "resource":
            part = block.resource
            name = _name(unquote(str(part.uri)).rpartition("/")[2].strip(".") or f"file-{at}", part.mime_type)
            if hasattr(part, "text"):
                texts.append(part.text)
            sources.append({"name": name, **({"text": part.text} if hasattr(part, "text") else {"base64": part.blob})})
        else:
            sources.append({"name": _name(f"{block.type}-{at}", block.mime_type), "base64": block.data})
    if result.is_error:
        raise SkillError(ErrorKind.REJECTED, "\n".join(texts) or "the tool failed, and gave no reason")
    files = await asyncio.to_thread(_files, sources, call) if sources else []
    structured = result.structured_content
    if (declared := tool.get("outputSchema")) is None:
        return {"text": "\n".join(texts), "files": files, **({} if structured is None else {"data": structured})}
    data = {"result": structured} if is_wrapped(declared) else structured
    if not isinstance(data, dict):
        raise broken_output("the tool declares an output schema, but gave no such structured content")
    return {**data, files_key(declared): files} if files else data


def _name(stem: str, media_type: str | None) -> str:
    return stem if "." in stem else stem + (mimetypes.guess_extension(media_type or "") or "")


def _files(sources: list[dict[str, str]], call: Call) -> list[dict[str, Any]]:
    try:
        return [file_to_json(file_from_json(source, None), call) for source in sources]
    except ValueError as error:
        raise broken_output(str(error)) from None
