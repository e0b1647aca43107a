"""`@skill`."""

import inspect
import sys
from collections.abc import AsyncIterable, Awaitable, Callable, Iterable, Mapping
from types import MappingProxyType
from typing import Any, Concatenate, Protocol, overload

from pydantic import BaseModel, ValidationError

from agent_skills_core.contract import Contract
from agent_skills_core.definition import InputT, OutputT, Skill
from agent_skills_core.errors import ErrorKind
from agent_skills_core.models import Items
from agent_skills_core.signature import read_body
from agent_skills_core.spec import Effect, Example, Retry, Traits
from agent_skills_core.validation import explain


class _Decorator(Protocol):
    @overload
    def __call__(self, f: Callable[Concatenate[InputT, ...], Awaitable[OutputT]], /) -> Skill[InputT, OutputT]: ...
    @overload
    def __call__(
        self, f: Callable[Concatenate[InputT, ...], AsyncIterable[OutputT]], /
    ) -> Skill[InputT, Items[OutputT]]: ...
    @overload
    def __call__(self, f: Callable[Concatenate[InputT, ...], OutputT], /) -> Skill[InputT, OutputT]: ...


def skill(
    *,
    effect: Effect,
    name: str | None = None,
    description: str | None = None,
    timeout: float | None = None,
    retry: Retry | int | None = None,
    cache_ttl: float | None = None,
    errors: Mapping[type[BaseException], ErrorKind] | None = None,
    tags: Iterable[str] = (),
    examples: Iterable[Example | BaseModel | Mapping[str, Any]] = (),
    implements: Contract[Any, Any] | str | None = None,
    capabilities: Mapping[str, str] | None = None,
    deprecated: str | None = None,
    metadata: Mapping[str, Any] | None = None,
) -> _Decorator:
    """Make a `Skill` of an async function, a sync one or an async generator. Nothing is registered.

    `errors` maps exception classes to kinds. `retry` is a `Retry`, or the number of retries. An example is an
    `Example`, or just its input. `deprecated` names the successor.
    """
    kinds = {cause: ErrorKind(kind) for cause, kind in (errors or {}).items()}
    contract = implements if isinstance(implements, Contract) else None

    def decorate(function: Callable[..., Any]) -> Skill[Any, Any]:
        body = read_body(function, sys._getframe(1).f_locals)
        if not all(isinstance(cause, type) and issubclass(cause, BaseException) for cause in kinds):
            raise TypeError(f"{function.__name__}: the keys of errors= must be exception classes.")
        if cache_ttl is not None and effect != Effect.READ:
            raise TypeError(f"{function.__name__}: only a READ can be cached. Remove cache_ttl.")
        declared = {
            "name": function.__name__ if name is None else name,
            "description": inspect.cleandoc(description or function.__doc__ or ""),
            "effect": effect,
            "timeout": timeout,
            "retry": {"retries": retry} if isinstance(retry, int) else retry,
            "cache_ttl": cache_ttl,
            "tags": tags,
            "examples": [_example(example, body.input) for example in examples],
            "errors": sorted(set(kinds.values())),
            "implements": contract.name if contract else implements,
            "capabilities": capabilities or {},
            "deprecated": deprecated,
            "metadata": metadata or {},
        }
        try:
            return Skill(Traits.model_validate(declared), body, MappingProxyType(kinds), contract)
        except ValidationError as error:
            raise TypeError(f"{function.__name__}: fix the arguments of @skill: {explain(error)}") from None

    return decorate


def _example(given: Example | BaseModel | Mapping[str, Any], model: type[BaseModel]) -> Any:
    if isinstance(given, Example):
        return given
    if isinstance(given, BaseModel):
        return {"input": given.model_dump(mode="json", by_alias=True, exclude_unset=True)}
    return given if "input" in given and "input" not in model.model_fields else {"input": given}
