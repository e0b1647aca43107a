"""Walks over arguments and results, which mix models, containers, files and secrets."""

import dataclasses
import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, RootModel, Secret, SecretBytes, SecretStr
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from agent_skills_core.file import File

T = TypeVar("T")
SECRET_TYPES = (SecretStr, SecretBytes, Secret)
_SEQUENCES = (list, tuple, set, frozenset)


def leaves(value: Any, kind: type[T] | tuple[type[Any], ...]) -> Iterator[T]:
    """Every instance of `kind` inside `value`."""
    if isinstance(value, kind):
        yield value
    elif isinstance(value, (Mapping, *_SEQUENCES)):
        for child in value.values() if isinstance(value, Mapping) else value:
            yield from leaves(child, kind)
    elif isinstance(value, BaseModel):
        yield from leaves(dict(value), kind)
    elif dataclasses.is_dataclass(value):
        yield from leaves(_dataclass_fields(value), kind)


def as_arguments(value: Any, on_file: Callable[[File], Any], *, reveal: bool = True, defaults: bool = True) -> Any:
    """The JSON arguments that `value` would be made from. A model's own serializers may lose things, so are not used."""

    def walk(node: Any) -> Any:
        if node is None or type(node) in (str, int, float, bool):
            return node
        if isinstance(node, Mapping):
            return {k if isinstance(k, str) else str(walk(k)): walk(v) for k, v in node.items()}
        if isinstance(node, _SEQUENCES):
            children = [walk(child) for child in node]
            return children if isinstance(node, (list, tuple)) else sorted(children, key=repr)
        if isinstance(node, File):
            return on_file(node)
        if isinstance(node, RootModel):
            return walk(node.root)
        if isinstance(node, BaseModel):
            return walk(_model_fields(node, defaults))
        if dataclasses.is_dataclass(node):
            return walk(_dataclass_fields(node))
        if reveal and isinstance(node, SECRET_TYPES):
            return walk(node.get_secret_value())
        return to_jsonable_python(node)

    return walk(value)


def describe_file(file: File) -> dict[str, Any]:
    """A file by its content, wherever it is stored."""
    return {"name": file.name, "size": file.size, "sha256": file.sha256()}


def digest(arguments: Any) -> str:
    """The same for arguments that mean the same, whatever their order, and with defaults spelt out or not."""
    canonical = json.dumps(as_arguments(arguments, describe_file, defaults=False), sort_keys=True)
    return hashlib.sha256(canonical.encode()).hexdigest()


def _dataclass_fields(node: Any) -> dict[str, Any]:
    return {field.name: getattr(node, field.name) for field in dataclasses.fields(node)}


def _model_fields(model: BaseModel, defaults: bool) -> dict[str, Any]:
    fields = {
        field.validation_alias if isinstance(field.validation_alias, str) else name: vars(model)[name]
        for name, field in type(model).model_fields.items()
        if name in vars(model) and (defaults or not _is_default(model, name, field))
    }
    return fields | (model.model_extra or {})


def _is_default(model: BaseModel, name: str, field: FieldInfo) -> bool:
    value = vars(model)[name]
    if field.default_factory is None:
        return type(value) is type(field.default) and bool(value == field.default)
    if isinstance(value, (Mapping, *_SEQUENCES)) and field.default_factory in (list, dict, set, tuple):
        return not value
    # A factory may give a new time or id on each call, which the caller did not choose.
    return name not in model.model_fields_set and not isinstance(value, (BaseModel, Mapping, list, set))
