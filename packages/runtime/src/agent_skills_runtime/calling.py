"""The ways to call a skill, which all end in one handler."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from time import monotonic
from typing import TYPE_CHECKING, Any, Unpack, overload

from agent_skills_core import Contract, ErrorKind, Items, Skill, SkillError
from agent_skills_core.call import Call, Handler
from agent_skills_core.definition import InputT, OutputT
from agent_skills_core.validation import broken_output, explain
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

from agent_skills_runtime.host import Host, refusal
from agent_skills_runtime.options import CallOptions
from agent_skills_runtime.outcome import Outcome
from agent_skills_runtime.pipeline import compose
from agent_skills_runtime.routing.choice import eligible, ranked
from agent_skills_runtime.routing.table import ContractRoute
from agent_skills_runtime.stages.attempt import Inspection, attempt, inspector
from agent_skills_runtime.streaming import pull
from agent_skills_runtime.swap import Swapper

if TYPE_CHECKING:
    pass

AnySkill = Skill[Any, Any] | Contract[Any, Any] | str


class Calling:
    """The half of `Runtime` that makes calls."""

    _host: Host
    _swapper: Swapper
    _closed: bool

    @overload
    async def call(
        self, skill: Skill[InputT, OutputT] | Contract[InputT, OutputT], arguments: InputT, **o: Unpack[CallOptions]
    ) -> OutputT: ...
    @overload
    async def call(self, skill: str, arguments: Any = None, **o: Unpack[CallOptions]) -> Any: ...
    async def call(self, skill: AnySkill, arguments: Any = None, **o: Unpack[CallOptions]) -> Any:
        """The result: a model for a `Skill`, JSON values for a name. Raises `SkillError`."""
        if isinstance(skill, str):
            call = Call(skill, arguments, self._swapper.files)
            return await self._resolve(call, o)(call)
        call = Call(self._swapper.registry.typed(skill.name), arguments, self._swapper.files)
        call.typed = True
        data = await self._resolve(call, o)(call)
        made = call.result  # A contract's implementation may have a model of its own.
        if (
            made is not None
            and (made[0] is data or made[0] == data)
            and (call.answered_by is None or isinstance(made[1], skill.output))
        ):
            return made[1]
        return _revive(skill.output, data, call)

    async def run(
        self,
        skill: AnySkill,
        arguments: Any = None,
        *,
        dry_run: bool = False,
        on_item: Callable[[Any], Awaitable[None]] | None = None,
        **options: Unpack[CallOptions],
    ) -> Outcome:
        """Like `call`, but a failure is an `Outcome` too. With `on_item`, a stream's items go there as they come."""
        call = Call(
            skill if isinstance(skill, str) else self._swapper.registry.typed(skill.name),
            arguments,
            self._swapper.files,
        )
        call.on_item = on_item
        if dry_run:
            call.mode = "preview"
        try:
            data, error = await self._resolve(call, options)(call), None
        except SkillError as failure:
            data, error = None, failure
        status: Any = "success" if error is None else "error"
        return Outcome(
            status,
            data,
            error,
            call.answered_by or call.skill,
            call.version,
            call.id,
            call.attempts,
            call.cached,
            call.degraded,
        )

    async def inspect(self, skill: str, arguments: Any = None, **options: Unpack[CallOptions]) -> Inspection:
        """The arguments as they would run, with secrets masked, and their digest. Raises `SkillError`."""
        call, route = (
            Call(skill, arguments, self._swapper.files),
            self._swapper.registry.resolve(skill, options.get("may_call")),
        )
        self._resolve(call, options)
        if isinstance(route, ContractRoute):
            route = ranked(eligible(route, call))[0]
        timed = attempt(route.package.executor.handler(route.info.spec), route, self._host)
        return await inspector(timed, route)(call)

    @overload
    def stream(
        self, skill: Skill[InputT, Items[OutputT]], arguments: InputT, **o: Unpack[CallOptions]
    ) -> AsyncGenerator[OutputT]: ...
    @overload
    def stream(self, skill: str, arguments: Any = None, **o: Unpack[CallOptions]) -> AsyncGenerator[Any]: ...
    async def stream(
        self, skill: Skill[Any, Any] | str, arguments: Any = None, **o: Unpack[CallOptions]
    ) -> AsyncGenerator[Any]:
        """A streaming skill's items as they come. Closing the generator stops the skill."""
        name, model = (
            (skill, None) if isinstance(skill, str) else (self._swapper.registry.typed(skill.name), skill.body.output)
        )
        call = Call(name, arguments, self._swapper.files)
        call.typed = model is not None
        handler = self._resolve(call, o)
        if not self._swapper.registry.resolve(name).info.spec.stream:
            raise refusal(call, ErrorKind.INVALID_INPUT, "it is not a stream. Use call().")
        async with aclosing(pull(handler, call)) as items:
            async for item in items:
                yield item if model is None or isinstance(item, model) else _revive(model, item, call)

    def _resolve(self, call: Call, options: CallOptions) -> Handler:
        if self._closed:
            raise refusal(call, ErrorKind.UNAVAILABLE, "the runtime is closed")
        registry = self._swapper.registry
        route = registry.resolve(call.skill, options.get("may_call"))
        call.skill, call.version, timeout = route.name, route.info.version, route.timeout
        if options:
            if unknown := options.keys() - CallOptions.__optional_keys__:
                raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
            vars(call).update(options)  # Each option is an attribute of the call.
            if (asked := options.get("timeout")) is not None:
                if not asked > 0:
                    raise refusal(call, ErrorKind.INVALID_INPUT, "the timeout must be more than 0 seconds")
                call.hurried, timeout = asked < timeout, asked
            if call.requires and not isinstance(route, ContractRoute):
                raise refusal(call, ErrorKind.INVALID_INPUT, "it is a skill, and only a contract takes `requires`")
            if options.get("approval"):
                route = route.with_approval()
        call.deadline = monotonic() + timeout
        if route.handler is None:
            route.handler = compose(route, self._host)
        return route.handler


def _revive(model: type[BaseModel], data: Any, call: Call) -> Any:
    try:
        return model.model_validate_json(to_json(data), context=call, by_name=True, extra="ignore")
    except ValidationError as error:
        raise broken_output(f"{call.skill}: {explain(error)}") from error
