"""A compiled JSON Schema, whose faults name the place and never the value."""

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from agent_skills_core.spec import Schema
from agent_skills_core.suggest import did_you_mean
from agent_skills_core.validation import dotted, list_faults

if TYPE_CHECKING:
    from jsonschema_rs import ValidationError

_COUNTED_FAULTS = 1000


class SchemaCheck:
    """Raises `ValueError` for a schema that is not valid, or that refers to anything outside itself."""

    def __init__(self, schema: Schema) -> None:
        import jsonschema_rs  # A host with Python skills alone never pays for it.

        self.schema = schema
        try:
            self._validator = jsonschema_rs.validator_for(schema, validate_formats=True, mask="it", offline=True)
        except (jsonschema_rs.ValidationError, jsonschema_rs.ReferencingError) as error:
            place = dotted(getattr(error, "instance_path", ()))
            raise ValueError(list_faults([(place, error.message)])) from None

    def fault(self, value: Any) -> str | None:
        """What is wrong with a JSON value, if anything."""
        try:
            if self._validator.is_valid(value):
                return None
            errors = islice(self._validator.iter_errors(value), _COUNTED_FAULTS)
            return list_faults([fault for error in errors for fault in self._faults(error)])
        except ValueError:
            return "it is nested too deeply, or holds something that JSON cannot carry"

    def _faults(self, error: "ValidationError") -> Iterator[tuple[str, str]]:
        kind, path = error.kind.name, error.instance_path
        details: dict[str, Any] = error.kind.as_dict()
        if kind == "required":
            yield dotted([*path, details["property"]]), "Field required"
        elif kind in ("additionalProperties", "unevaluatedProperties"):
            known = () if path else self.schema.get("properties", ())
            for name in details["unexpected"]:
                yield dotted([*path, name]), f"unknown field{did_you_mean(name, known)}"
        elif kind == "unevaluatedItems":  # The library's message would quote them.
            yield dotted(path), "it has more items than the schema allows"
        elif kind == "anyOf" and len(near := [c for c in details["context"] if not _is_other_type(c, path)]) == 1:
            for inner in near[0]:
                yield from self._faults(inner)
        elif kind == "anyOf" and not near:
            types = dict.fromkeys(name for errors in details["context"] for name in _types(errors))
            yield dotted(path), f"it is not of type {' or '.join(types)}"
        else:
            yield dotted(path), error.message


def _is_other_type(errors: "list[ValidationError]", path: list[str | int]) -> bool:
    return any(error.kind.name == "type" and error.instance_path == path for error in errors)


def _types(errors: "list[ValidationError]") -> list[str]:
    return [name for error in errors for name in error.kind.as_dict().get("types", ())]
