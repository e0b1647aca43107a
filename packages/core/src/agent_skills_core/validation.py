"""Checks a call's input and output, and words the faults without their values."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Literal, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails, PydanticSerializationError, to_json
from pydantic_core.core_schema import ErrorType

from agent_skills_core.call import Call
from agent_skills_core.checker import instance_checker
from agent_skills_core.conformance import compile_schema
from agent_skills_core.errors import ErrorKind, SkillError
from agent_skills_core.repair import repair
from agent_skills_core.schemas import core_model_schema, core_nodes, input_schema, output_schema, wants_extras
from agent_skills_core.spec import Schema
from agent_skills_core.suggest import did_you_mean
from agent_skills_core.values import SECRET_TYPES, as_arguments, is_json, leaves

_SHOWN_FAULTS = 10
_FIXED_WORDING = frozenset(get_args(ErrorType)) - {"value_error", "assertion_error"}
_SHORTEST_MASKED = 5  # Shorter values would match ordinary words.


def dotted(path: Iterable[str | int]) -> str:
    """A place in a JSON value, such as `to[0].name`."""
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part[:64]}" for part in path).removeprefix(".")


def list_faults(faults: Sequence[tuple[str, str]]) -> str:
    """Places and what is wrong with each, as one bounded sentence."""
    shown = "; ".join(f"{place}: {fault}" if place else fault for place, fault in faults[:_SHOWN_FAULTS])
    return shown if len(faults) <= _SHOWN_FAULTS else f"{shown}; and {len(faults) - _SHOWN_FAULTS} more"


def explain(error: ValidationError, fields: Iterable[str] = ()) -> str:
    """What pydantic refused, without the values. `fields` are offered in place of an unknown one."""
    errors = error.errors(include_url=False)
    shown = [(dotted(e["loc"]), _fault(e, fields)) for e in errors[:_SHOWN_FAULTS]]
    return list_faults(shown + [("", "")] * (len(errors) - len(shown)))


def _fault(error: ErrorDetails, fields: Iterable[str]) -> str:
    kind, value = error["type"], error["input"]
    if kind == "extra_forbidden":
        return f"unknown field{did_you_mean(str(error['loc'][0]), fields) if len(error['loc']) == 1 else ''}"
    if kind == "union_tag_invalid":
        return f"{error['ctx']['discriminator']} should be one of {error['ctx']['expected_tags']}"
    message = error["msg"].removeprefix("Value error, ")
    return message if kind in _FIXED_WORDING else _without_values(message, value)


def _without_values(message: str, given: Any) -> str:
    """A validator's own message may quote anything that it was given."""
    found: list[Any] = list(leaves(given, (str, int, float, *SECRET_TYPES)))
    texts = {str(v.get_secret_value() if isinstance(v, SECRET_TYPES) else v) for v in found if not isinstance(v, bool)}
    forms = {form for text in texts for form in (text, text.strip(), repr(text)[1:-1]) if len(form) >= _SHORTEST_MASKED}
    for form in sorted(forms, key=len, reverse=True):
        message = message.replace(form, "...")
    return message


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
            text = to_json(arguments) if is_json(arguments) else None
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
        return instance_checker(self._model)


class OutputCheck:
    """Turns what a skill returned into a checked model and its JSON form."""

    def __init__(self, model: type[BaseModel]) -> None:
        self._model = model
        self._check = compile_schema(output_schema(model)).validate_python
        self._dump = model.__pydantic_serializer__.to_python

    def __call__(self, result: Any, call: Call) -> tuple[Any, BaseModel]:
        try:
            if type(result) is not self._model:
                result = self._as_model(result)
            try:
                data = self._dump(result, mode="json", by_alias=True, warnings="error", context=call)
            except (PydanticSerializationError, ValueError, TypeError) as error:
                self._locate(result, call)
                raise broken_output("a value is not of its declared type, or cannot be read or sent as JSON") from error
            self._check(data)
            return data, result
        except ValidationError as error:
            raise broken_output(explain(error)) from error

    def _as_model(self, result: Any) -> BaseModel:
        # `Page(...)` is as good as `Page[Row](...)`, since its fields are checked next.
        if isinstance(result, self._model.__pydantic_generic_metadata__["origin"] or self._model):
            return result if isinstance(result, self._model) else self._model.model_validate(dict(iter(result)))
        if isinstance(result, dict):
            return self._model.model_validate(result)
        raise broken_output(f"it is a {type(result).__name__}, not a {self._model.__name__}")

    def _locate(self, result: BaseModel, call: Call) -> None:
        """Name the faulty field if the schema can: the serializer's own message quotes the value."""
        probe = Call(call.skill, None, call.files)
        probe.typed = True  # Files are then neither read nor stored.
        try:
            data = self._dump(result, mode="json", by_alias=True, warnings=False, context=probe)
        except (PydanticSerializationError, ValueError, TypeError):
            return
        self._check(data)

    def refused(self, error: ValidationError) -> bool:
        """Whether `error` came from building this output, or a part of it."""
        nodes = core_nodes(core_model_schema(self._model))
        return any(node.get("type") == "model" and node.get("config", {}).get("title") == error.title for node in nodes)


def broken_output(fault: str) -> SkillError:
    """The error for a result that breaks the output schema."""
    return SkillError(ErrorKind.INVALID_OUTPUT, f"the result breaks the skill's contract: {fault}")
