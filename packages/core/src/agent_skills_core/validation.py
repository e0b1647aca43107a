"""Checks a call's input and output, and words the faults without their values."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails, PydanticSerializationError, to_json

from agent_skills_core.call import Call
from agent_skills_core.checker import instance_checker
from agent_skills_core.errors import ErrorKind, SkillError
from agent_skills_core.file import File
from agent_skills_core.repair import repair
from agent_skills_core.schemas import core_model_schema, core_nodes, input_schema, wants_extras
from agent_skills_core.spec import Schema
from agent_skills_core.suggest import did_you_mean
from agent_skills_core.values import as_arguments, leaves

_SHOWN_FAULTS = 10
_MAY_ECHO = ("value_error", "assertion_error")


def dotted(path: Iterable[str | int]) -> str:
    """A place in a JSON value, such as `to[0].name`."""
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part[:64]}" for part in path).removeprefix(".")


def list_faults(faults: Sequence[tuple[str, str]]) -> str:
    """Places and what is wrong with each, as one bounded sentence."""
    shown = "; ".join(f"{place}: {fault}" if place else fault for place, fault in faults[:_SHOWN_FAULTS])
    return shown if len(faults) <= _SHOWN_FAULTS else f"{shown}; and {len(faults) - _SHOWN_FAULTS} more"


def explain(error: ValidationError, fields: Iterable[str] = ()) -> str:
    """What pydantic refused, without the values. `fields` are offered in place of an unknown one."""
    return list_faults([(dotted(e["loc"]), _fault(e, fields)) for e in error.errors(include_url=False)])


def _fault(error: ErrorDetails, fields: Iterable[str]) -> str:
    kind, value = error["type"], error["input"]
    if kind == "extra_forbidden":
        return f"unknown field{did_you_mean(str(error['loc'][0]), fields) if len(error['loc']) == 1 else ''}"
    if kind == "union_tag_invalid":
        return f"{error['ctx']['discriminator']} should be one of {error['ctx']['expected_tags']}"
    message = error["msg"].removeprefix("Value error, ")
    # A validator's own message may quote the value. Very short ones would match ordinary words.
    return message.replace(value, "...") if kind in _MAY_ECHO and isinstance(value, str) and len(value) > 4 else message


class InputCheck:
    """Turns JSON arguments, or an instance, into a checked input model."""

    def __init__(self, model: type[BaseModel]) -> None:
        self._model = model
        self._extra: Literal["forbid"] | None = None if wants_extras(model) else "forbid"
        self._validator = model.__pydantic_validator__

    def __call__(self, call: Call) -> BaseModel:
        arguments = call.arguments
        try:
            if type(arguments) is not dict:
                if isinstance(arguments, self._model):
                    self._checker.validate_python(arguments)
                    return arguments
                if isinstance(arguments, BaseModel):  # The same contract, from another copy of the package.
                    arguments = as_arguments(arguments, lambda file: file)
            try:
                model: BaseModel = self._validator.validate_python(arguments, extra=self._extra, context=call)
            except ValidationError:
                model = self._second_try(repair(arguments, self._schema), call)
            return model
        except ValidationError as error:
            fault = explain(error, self._schema.get("properties", ()))
            raise SkillError(ErrorKind.INVALID_INPUT, f"invalid input: {fault}", applied=False) from None

    def _second_try(self, arguments: Any, call: Call) -> Any:
        # JSON mode lets a strict model take dates and enums as text, and names types as JSON does.
        try:
            text = None if any(leaves(arguments, (File, bytes))) else to_json(arguments)
        except (ValueError, RecursionError):
            text = None
        if text is None:
            return self._validator.validate_python(arguments, extra=self._extra, context=call)
        return self._validator.validate_json(text, extra=self._extra, context=call)

    @cached_property
    def _schema(self) -> Schema:
        return input_schema(self._model)

    @cached_property
    def _checker(self) -> Any:
        return instance_checker(self._model, sending=False)


class OutputCheck:
    """Turns what a skill returned into a checked model and its JSON form."""

    def __init__(self, model: type[BaseModel]) -> None:
        self._model = model
        self._check = instance_checker(model, sending=True).validate_python
        self._dump = model.__pydantic_serializer__.to_python

    def __call__(self, result: Any, call: Call) -> tuple[Any, BaseModel]:
        try:
            if type(result) is dict:
                result = self._model.model_validate(result)
            self._check(result)
            return self._dump(result, mode="json", by_alias=True, warnings="error", context=call), result
        except ValidationError as error:
            raise broken_output(explain(error)) from error
        except (PydanticSerializationError, UnicodeError) as error:
            raise broken_output("a field holds a value that is not of its declared type") from error

    def refused(self, error: ValidationError) -> bool:
        """Whether `error` came from building this output, or a part of it."""
        nodes = core_nodes(core_model_schema(self._model))
        return any(node.get("type") == "model" and node["config"].get("title") == error.title for node in nodes)


def broken_output(fault: str) -> SkillError:
    """The error for a result that breaks the output schema."""
    return SkillError(ErrorKind.INVALID_OUTPUT, f"the result breaks the skill's contract: {fault}")
