"""Walks over arguments and results, which mix models, containers, files and secrets."""

import dataclasses
import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, RootModel, Secret, SecretBytes, SecretStr
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from agent_skills_core.file import File
from agent_skills_core.spelling import encoded, nest, place_of

T = TypeVar("T")
SECRET_TYPES = (SecretStr, SecretBytes, Secret)
_SEQUENCES = (list, tuple, set, frozenset)
_SCALARS = frozenset({str, int, float, bool, type(None)})


def leaves(value: Any, kind: type[T] | tuple[type[Any], ...]) -> Iterator[T]:
    """Every instance of `kind` inside `value`."""
    if isinstance(value, kind):
        yield value
    elif isinstance(value, (dict, *_SEQUENCES, Mapping)):
        for child in value if isinstance(value, _SEQUENCES) else value.values():
            if type(child) not in _SCALARS:
                yield from leaves(child, kind)
            elif isinstance(child, kind):
                yield child
    elif isinstance(value, BaseModel):
        yield from leaves([child for _, child in value], kind)
    elif dataclasses.is_dataclass(value):
        yield from leaves(_dataclass_fields(value), kind)


def is_json(value: Any) -> bool:
    """Whether `value` is made of JSON's own types alone, so that writing it as JSON loses nothing."""
    if type(value) is dict:
        return all(type(key) is str and is_json(child) for key, child in value.items())
    return all(map(is_json, value)) if type(value) is list else value is None or type(value) in (str, int, float, bool)


def as_arguments(value: Any, on_file: Callable[[File], Any], *, reveal: bool = True, defaults: bool = True) -> Any:
    """The JSON arguments that `value` would be made from. A model's serializers may lose things, so go unused."""

    def dump(node: Any) -> str:
        return json.dumps(walk(node), sort_keys=not defaults, default=to_jsonable_python)

    def spell(field: FieldInfo, node: Any) -> Any:
        hint = Annotated[field.annotation, *field.metadata] if field.metadata else field.annotation
        return encoded(hint, node, dump) if reveal else node  # A person who approves reads the decoded value.

    def walk(node: Any) -> Any:
        if type(node) in _SCALARS:
            return node
        if isinstance(node, _SEQUENCES):
            children = [child if type(child) in _SCALARS else walk(child) for child in node]
            return children if isinstance(node, (list, tuple)) else sorted(children, key=repr)
        if isinstance(node, (dict, Mapping)):  # The first is far quicker to test.
            return {k if isinstance(k, str) else str(walk(k)): walk(v) for k, v in node.items()}
        if isinstance(node, File):
            return on_file(node)
        if isinstance(node, RootModel):
            return walk(spell(type(node).model_fields["root"], node.root))
        if isinstance(node, BaseModel):
            return walk(_model_fields(node, spell, defaults, nested=node is not value))
        if dataclasses.is_dataclass(node):
            return walk(_dataclass_fields(node))
        if reveal and isinstance(node, SECRET_TYPES):
            return walk(node.get_secret_value())
        if isinstance(node, bytes) and not (reveal and defaults):  # To show or to hash, so it need not be text.
            return repr(node)[2:-1]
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


def _model_fields(model: BaseModel, spell: Callable[[FieldInfo, Any], Any], defaults: bool, nested: bool) -> Any:
    # A nested model keeps its defaults, which may be all that tells the members of a union apart.
    by_alias = model.model_config.get("validate_by_alias", True)
    fields = {
        place_of(name, field) if by_alias else (name,): spell(field, vars(model)[name])
        for name, field in type(model).model_fields.items()
        if name in vars(model)
        and (defaults or not (_is_generated(model, name, field) or (not nested and _is_default(model, name, field))))
    }
    return nest(fields) | (model.model_extra or {})


def _is_default(model: BaseModel, name: str, field: FieldInfo) -> bool:
    value = vars(model)[name]
    if field.default_factory is None:
        alike = type(value) is type(field.default) or (field.annotation is float and type(field.default) is int)
        return alike and bool(value == field.default)
    return isinstance(value, (Mapping, *_SEQUENCES)) and field.default_factory in (list, dict, set, tuple) and not value


def _is_generated(model: BaseModel, name: str, field: FieldInfo) -> bool:
    """A factory may give a new time or id on each call, which the caller did not choose."""
    unset = field.default_factory is not None and name not in model.model_fields_set
    return unset and not isinstance(vars(model)[name], (BaseModel, Mapping, *_SEQUENCES))
