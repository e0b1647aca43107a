"""`Toolset`: some of a runtime's skills, offered to a model on behalf of one caller."""

import asyncio
import re
from collections.abc import Callable, Coroutine, Iterable
from contextlib import suppress
from typing import Any, Protocol, TypedDict, Unpack

from agent_skills_core import Effect, ErrorKind, SkillError
from agent_skills_core.call import Call
from agent_skills_core.suggest import did_you_mean

from agent_skills_runtime.executors.files import has_files
from agent_skills_runtime.host import Approver
from agent_skills_runtime.outcome import Outcome
from agent_skills_runtime.package import Grants, SkillInfo
from agent_skills_runtime.registry import matches
from agent_skills_runtime.state.database import StoreError
from agent_skills_runtime.state.files import Files
from agent_skills_runtime.toolset.compact import SPECS, Catalog, Forward, answer
from agent_skills_runtime.toolset.definitions import Provider, Tool, definitions
from agent_skills_runtime.toolset.messages import answers, tool_calls
from agent_skills_runtime.toolset.names import distinct_names
from agent_skills_runtime.toolset.results import PAGER, Pages, ToolResult, as_text, by_reference, error_text

# Only random ids: some servers count from call_0 in every turn, and a second write would get the first one's answer.
_UNIQUE_ID = re.compile(r"(?:call|toolu(?:_[a-z]{1,8})?)_(?=\d*[A-Za-z])[A-Za-z0-9]{20,128}")


class ToolsetOptions(TypedDict, total=False):
    """Which skills a model gets, and on whose behalf."""

    include: Iterable[str] | None
    """Names or patterns. By default, every skill."""
    exclude: Iterable[str] | None
    caller: str
    may_call: Grants | None
    approve: Approver | None
    max_result_chars: int | None
    """Where a result is cut: 20,000 by default. None never cuts."""
    compact: bool
    """Offer three tools, to search, describe and call, in place of one for each skill."""


class _Runtime(Catalog, Protocol):
    @property
    def files(self) -> Files: ...
    @property
    def run(self) -> Callable[..., Coroutine[Any, Any, Outcome]]: ...
    def skills(self, may_call: Grants | None = None) -> list[SkillInfo]: ...


class Toolset:
    """Made by `Runtime.toolset`. It always shows the skills now in service."""

    def __init__(self, runtime: _Runtime, **options: Unpack[ToolsetOptions]) -> None:
        if unknown := options.keys() - ToolsetOptions.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
        self._runtime = runtime
        self._include = _patterns(options.get("include"), ["*"])
        self._exclude = _patterns(options.get("exclude"), [])
        self._may_call = options.get("may_call")
        self._caller = options.get("caller", Call("", None, runtime.files).caller)
        self._approval = {"approve": options["approve"]} if options.get("approve") else {}
        size = options.get("max_result_chars", 20_000)
        self._pages = None if size is None else Pages(size)
        stand_ins = SPECS.values() if options.get("compact") else ()
        self._compact = {spec.name: Tool(spec.name, spec.description, spec.input_schema) for spec in stand_ins}
        self._exported: dict[str, tuple[SkillInfo, Tool]] = {}
        known = {info.name for info in runtime.skills()}
        for name in (*self._include, *self._exclude):
            if name not in known and not set(name) & set("*?["):  # A misspelt exclusion would expose the skill.
                raise ValueError(f'there is no skill "{name}"{did_you_mean(name, known)}')

    def tools(self) -> list[Tool]:
        """The tools in a form that is tied to no provider, with the one that reads on in a cut result."""
        latest = {} if self._compact else {info.name: info for info in self._runtime.skills(self._offers)}
        tools = [*self._compact.values(), *map(self._tool, latest.values())]
        if tools and self._pages:
            tools.append(self._pages.tool)
        distinct_names((tool.name for tool in tools), str)
        return tools

    def definitions(self, provider: Provider) -> list[dict[str, Any]]:
        """A request's `tools`, or Gemini's `function_declarations`. Raises `ValueError` if there are too many."""
        return definitions(self.tools(), provider)

    async def dispatch(self, name: str, arguments: Any = None, *, call_id: str | None = None) -> ToolResult:
        """Run one tool call, whose arguments may be JSON text. A failure is a result too."""
        try:
            if name == PAGER and self._pages:
                page = self._pages.read(arguments)
                return ToolResult(page, Outcome("success", page, None, name))
            if name in self._compact:
                found = await answer(self._runtime, name, arguments, self._offers)
                if not isinstance(found, Forward):
                    return self._result(as_text(found), Outcome("success", found, None, name))
                name, arguments = found.name, found.arguments
            info = self._runtime.describe(name, self._offers)
            if name != info.name:
                raise SkillError(ErrorKind.NOT_FOUND, f"call this tool as {info.name}", applied=False)
            if isinstance(arguments := self._tool(info).arguments(arguments), str):
                raise SkillError(ErrorKind.INVALID_INPUT, "the arguments are not one whole JSON object", applied=False)
        except SkillError as error:
            return ToolResult(error_text(error, writes=False), Outcome.failure(name, error))
        writes = info.spec.effect is Effect.WRITE
        key = f"tool-call:{call_id}" if writes and call_id and _UNIQUE_ID.fullmatch(call_id) else None
        outcome = await self._runtime.run(
            name, arguments, caller=self._caller, may_call=self._offers, idempotency_key=key, **self._approval
        )
        data, schema = outcome.data, info.spec.output_schema
        if outcome.error is None and has_files(schema):
            data = await asyncio.to_thread(by_reference, data, schema, self._runtime.files, self._caller)
            with suppress(StoreError):  # They follow once the database is back.
                await self._runtime.files.share_all(data, self._caller)
        text = as_text(data) if outcome.error is None else error_text(outcome.error, writes=writes)
        return self._result(text, outcome)

    async def respond(self, provider: Provider, message: Any) -> list[dict[str, Any]]:
        """Run all of a model's tool calls at once, and return the messages that answer them: none if it made none."""
        calls = tool_calls(provider, message)
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(self.dispatch(call.name, call.arguments, call_id=call.id)) for call in calls]
        return answers(provider, [(call, task.result()) for call, task in zip(calls, tasks, strict=True)])

    def _result(self, text: str, outcome: Outcome) -> ToolResult:
        return ToolResult(self._pages.first(text) if self._pages else text, outcome)

    def _offers(self, info: SkillInfo) -> bool:
        chosen = matches(info.name, self._include) and not matches(info.name, self._exclude)
        return chosen and (self._may_call is None or self._may_call(info))

    def _tool(self, info: SkillInfo) -> Tool:
        known = self._exported.get(info.name)
        if known is None or known[0] is not info:
            spec = info.spec
            description = spec.description + (f"\n\nDeprecated: {spec.deprecated}" if spec.deprecated else "")
            known = self._exported[info.name] = info, Tool(info.name, description, spec.input_schema)
        return known[1]


class BlockingToolset:
    """Made by `BlockingRuntime.toolset`: a `Toolset` for code that is not async."""

    def __init__(self, toolset: Toolset, wait: Callable[[Coroutine[Any, Any, Any]], Any]) -> None:
        self._toolset = toolset
        self._wait = wait

    def tools(self) -> list[Tool]:
        """See `Toolset.tools`."""
        return self._toolset.tools()

    def definitions(self, provider: Provider) -> list[dict[str, Any]]:
        """See `Toolset.definitions`."""
        return self._toolset.definitions(provider)

    def dispatch(self, name: str, arguments: Any = None, *, call_id: str | None = None) -> ToolResult:
        """See `Toolset.dispatch`."""
        result: ToolResult = self._wait(self._toolset.dispatch(name, arguments, call_id=call_id))
        return result

    def respond(self, provider: Provider, message: Any) -> list[dict[str, Any]]:
        """See `Toolset.respond`."""
        return list(self._wait(self._toolset.respond(provider, message)))


def _patterns(given: Iterable[str] | None, default: list[str]) -> list[str]:
    return default if given is None else [given] if isinstance(given, str) else list(given)
