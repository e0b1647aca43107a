"""Does every value of one schema fit another?"""

from dataclasses import dataclass
from typing import Any, Literal

from agent_skills_compat._edits import Edit, edits, same
from agent_skills_compat._formula import EMPTY, UNKNOWN, Document, Node
from agent_skills_compat._solver import Solver
from agent_skills_compat._validation import separates

Schema = dict[str, Any] | bool


@dataclass(frozen=True)
class Change:
    """One difference, at a path such as `$.to[*]`. If it is `breaking`, `witness` is a whole value that shows it."""

    path: str
    message: str
    breaking: bool | None
    witness: Any = None
    kind: Literal["rule", "removed", "default", "wording"] = "rule"


@dataclass(frozen=True)
class Comparison:
    """`breaking` is True with a validated `witness` (which may be null), False when proven, None when undecidable."""

    breaking: bool | None
    changes: tuple[Change, ...] = ()
    witness: Any = None


def compare(old: Schema, new: Schema, role: Literal["input", "output"] = "input") -> Comparison:
    """Whether `new` breaks the users of `old`: an input may only widen, and an output only narrow."""
    if role not in ("input", "output"):
        raise ValueError(f'role must be "input" or "output", not {role!r}')
    return _compare(old, new, backward=role == "output")


def fits(source: Schema, target: Schema, *, closed: bool = False) -> Comparison:
    """Whether every value of `source` is valid for `target`, in which case `breaking` is False.

    Two schemas marked `x-file` fit each other. With `closed`, a source object that lists its
    properties and says nothing of others is taken to hold only those.
    """
    return _compare(source, target, closed=closed, files_fit=True)


def _compare(
    old: Schema, new: Schema, *, backward: bool = False, closed: bool = False, files_fit: bool = False
) -> Comparison:
    for schema in (old, new):
        if not isinstance(schema, (dict, bool)):
            raise TypeError(f"a schema is a dict or a bool, not {type(schema).__name__}. Decode the JSON first.")
    solver = Solver(files_fit=files_fit)
    try:
        if same(old, new):
            return Comparison(False)
        source = Document(new if backward else old, solver.make, closed=closed)
        target = Document(old if backward else new, solver.make)
        found = list(edits(old, new))
    except RecursionError:
        return Comparison(None, (Change("$", "The schemas are nested too deeply to compare.", None),))
    except (AttributeError, TypeError) as error:
        raise ValueError(f"not a valid JSON Schema: a keyword has a value of the wrong type ({error})") from error

    def judge(*nodes: Node) -> tuple[bool | None, Any]:
        value = solver.attempt(source.node, *nodes)
        if value is EMPTY:
            return False, None
        return (True, value) if value is not UNKNOWN and separates(value, source.root, target.root) else (None, None)

    refused = solver.make.negate(target.node)
    breaking, witness = judge(refused)
    changes = []
    for edit in found:
        if edit.embedded:
            # jsonschema never looks inside a string, so no witness can be verified.
            given, wanted = (edit.new, edit.old) if backward else (edit.old, edit.new)
            if wanted is not None and (
                given is None
                or solver.attempt(source.read(given), solver.make.negate(target.read(wanted))) is not EMPTY
            ):
                changes.append(Change(edit.path, edit.message, None))
            elif not same(given, wanted):
                changes.append(Change(edit.path, edit.message, False))
            continue
        verdict: tuple[bool | None, Any] = (False, None)
        if breaking is not False and edit.kind in ("rule", "removed"):
            fault = solver.make.negate(target.read(edit.old if backward else edit.new))
            verdict = judge(refused, _reaching(solver, edit, fault))
        changes.append(Change(edit.path, edit.message, *verdict, edit.kind))
        if verdict[0] and not breaking:
            breaking, witness = verdict
    if breaking is False and any(change.breaking is None for change in changes):
        breaking = None
    if breaking is not False and not any(change.breaking is breaking for change in changes):
        message = "Some values no longer fit." if breaking else "Whether every value still fits cannot be decided."
        changes.append(Change("$", message, breaking, witness))
    return Comparison(breaking, tuple(changes), witness)


def _reaching(solver: Solver, edit: Edit, node: Node) -> Node:
    """The whole values that have a value of `node` where the edit is."""
    make = solver.make
    for keyword, key in reversed(edit.steps):
        if keyword == "properties":
            node = make.shape(kinds=("object",), required=(key,), properties={key: node})
        elif keyword == "prefixItems":
            node = make.shape(kinds=("array",), minItems=key + 1, prefixItems=(*[make.anything] * key, node))
        else:
            node = make.negate(make.shape(**{keyword: make.negate(node)}))
    return node
