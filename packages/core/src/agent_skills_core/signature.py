"""Reads a skill's function: its input, its output and its needs. A bad signature fails here, naming the fix."""

import collections.abc
import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeGuard, get_args, get_origin, get_type_hints

from pydantic import BaseModel

from agent_skills_core.context import SkillContext
from agent_skills_core.models import Settings
from agent_skills_core.network import Network

_STREAM_TYPES = (collections.abc.AsyncIterator, collections.abc.AsyncGenerator, collections.abc.AsyncIterable)


@dataclass(frozen=True)
class Provide:
    """Marks a need as a resource: `Annotated[T, Provide(factory)]`.

    The factory makes a context manager, sync or async, or is a generator function that yields once. It may take
    settings and other resources. It is opened on first use, shared by the package's calls and closed at shutdown.
    """

    factory: Callable[..., Any]


@dataclass(frozen=True)
class Need:
    """A parameter that the kernel fills."""

    parameter: str
    type: Any
    factory: Callable[..., Any] | None = None
    needs: tuple["Need", ...] = ()

    def settings(self) -> Iterator[Any]:
        """The settings classes that this need rests on."""
        if self.factory is None and self.type not in (SkillContext, Network):
            yield self.type
        for need in self.needs:
            yield from need.settings()


@dataclass(frozen=True)
class Body:
    """A skill's function, or its preview. For a stream, `output` is the model of one item."""

    function: Callable[..., Any]
    kind: Literal["async", "sync", "stream"]
    input: type[BaseModel]
    output: type[BaseModel]
    needs: tuple[Need, ...]


def read_body(function: Callable[..., Any], scope: Mapping[str, Any]) -> Body:
    """Check `function`, whose annotations may use the names in `scope`."""
    name = function.__name__
    hints = _hints(function, scope)
    parameters = list(inspect.signature(function).parameters.values())
    positional = [p for p in parameters if p.kind is not p.KEYWORD_ONLY]
    if len(positional) != 1 or positional[0].kind in (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD):
        raise TypeError(
            f"{name}: a skill takes one positional parameter, its input model. Put the arguments in an Input "
            f"subclass and any needs after `*`: def {name}(request: MyInput, *, ctx: SkillContext)."
        )
    taken = hints.get(positional[0].name)
    if not _is_model(taken):
        raise TypeError(f'{name}: annotate "{positional[0].name}" with a subclass of Input, or any pydantic model.')
    if inspect.isgeneratorfunction(function):
        raise TypeError(
            f"{name}: a stream is an async generator. Write `async def`, returning AsyncIterator[MyOutput]."
        )
    given = hints.get("return")
    kind: Literal["async", "sync", "stream"] = "async" if inspect.iscoroutinefunction(function) else "sync"
    if inspect.isasyncgenfunction(function):
        kind, given = "stream", get_args(given)[0] if get_origin(given) in _STREAM_TYPES else None
    if not _is_model(given):
        shape = "AsyncIterator[MyOutput]" if kind == "stream" else "MyOutput"
        raise TypeError(f"{name}: annotate the return type as {shape}, where MyOutput is a subclass of Output.")
    return Body(function, kind, taken, given, tuple(_need(name, p.name, hints, scope) for p in parameters[1:]))


def _is_model(hint: Any) -> TypeGuard[type[BaseModel]]:
    return isinstance(hint, type) and issubclass(hint, BaseModel) and not hint.__pydantic_root_model__


def _hints(function: Callable[..., Any], scope: Mapping[str, Any]) -> dict[str, Any]:
    try:
        annotated = function.__init__ if isinstance(function, type) else function  # type: ignore[misc]
        return get_type_hints(annotated, localns=scope, include_extras=True)
    except NameError as error:
        raise TypeError(f"{function.__name__}: {error}. Define or import it before the skill, at run time.") from error


def _need(owner: str, parameter: str, hints: Mapping[str, Any], scope: Mapping[str, Any]) -> Need:
    hint = hints.get(parameter)
    if get_origin(hint) is Annotated:
        hint, *marks = get_args(hint)
        for mark in marks:
            if isinstance(mark, Provide):
                return Need(parameter, hint, mark.factory, _factory_needs(mark.factory, scope))
    if hint in (SkillContext, Network) or (isinstance(hint, type) and issubclass(hint, Settings)):
        return Need(parameter, hint)
    raise TypeError(
        f'{owner}: nothing can fill "{parameter}". Annotate it as SkillContext, a Settings subclass or '
        "Annotated[T, Provide(factory)]; if callers send it, move it into the input model."
    )


def _factory_needs(factory: Callable[..., Any], scope: Mapping[str, Any]) -> tuple[Need, ...]:
    if inspect.iscoroutinefunction(factory):
        raise TypeError(f"{factory.__name__}: a factory must `yield` its resource rather than return it.")
    return function_needs(factory, scope)


def function_needs(factory: Callable[..., Any], scope: Mapping[str, Any]) -> tuple[Need, ...]:
    """The needs of a function that belongs to no call: a factory or a health check."""
    parameters = inspect.signature(factory).parameters.values()
    wanted = [p.name for p in parameters if p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    hints = _hints(factory, scope) if wanted else {}
    needs = tuple(_need(factory.__name__, parameter, hints, scope) for parameter in wanted)
    if any(need.type is SkillContext for need in needs):
        raise TypeError(f"{factory.__name__}: a resource outlives a call. Ask for SkillContext in the skill instead.")
    return needs
