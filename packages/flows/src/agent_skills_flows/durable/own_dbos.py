"""DBOS keeps one instance in its modules' globals, so each worker borrows a separately imported copy of them.

Runtimes in one process then stay apart, and so does a program that uses DBOS for its own work.
"""

import builtins
import importlib
import itertools
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from types import ModuleType
from typing import Any

_numbers = itertools.count()
_idle: list[ModuleType] = []


class _Copy:
    """Imports the package under another name, and points the package's imports of itself there."""

    def __init__(self, alias: str) -> None:
        self._alias = alias
        self.builtins = vars(builtins) | {"__import__": self._import}

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name.partition(".")[0] != self._alias:
            return None
        real = PathFinder.find_spec("dbos" if path is None else name, path)
        if real is None or real.origin is None:
            return real
        loader = _Loader(name, real.origin)
        loader.builtins = self.builtins
        return spec_from_file_location(name, real.origin, loader=loader)

    def _import(self, name: str, scope: Any = None, local: Any = None, names: Any = (), level: int = 0) -> ModuleType:
        if level == 0 and name.partition(".")[0] == "dbos":
            name = self._alias + name.removeprefix("dbos")
        return __import__(name, scope, local, names, level)


class _Loader(SourceFileLoader):
    builtins: dict[str, Any]

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = self.builtins
        super().exec_module(module)


@contextmanager
def borrow() -> Iterator[Any]:
    """The `dbos` package, for the borrower alone. Its instance is destroyed afterwards."""
    try:
        dbos = _idle.pop()
    except IndexError:
        alias = f"agent_skills_dbos_{next(_numbers)}"
        sys.meta_path.insert(0, _Copy(alias))
        dbos = importlib.import_module(alias)
    try:
        yield dbos
    finally:
        dbos.DBOS.destroy(destroy_registry=True)
        _idle.append(dbos)
