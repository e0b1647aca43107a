"""Finds the skills in modules, and imports `path =` packages from a copy of their source."""

import hashlib
import importlib
import importlib.machinery
import importlib.util
import os
import sys
import weakref
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import Any, Self

from agent_skills_core.definition import Skill


def skills_in(*modules: ModuleType) -> dict[str, Skill[Any, Any]]:
    """The skills that are attributes of these modules, by name."""
    found: dict[str, Skill[Any, Any]] = {}
    for value in (value for module in modules for value in vars(module).values() if isinstance(value, Skill)):
        if found.setdefault(value.name, value) is not value:
            raise TypeError(f"two skills are named {value.name}. Rename one, or give it name=.")
    return found


def source_files(path: Path) -> list[Path]:
    """The Python files of a `path =` package."""
    if not path.is_dir():
        return [path]
    files = sorted(path.rglob("*.py"))
    return [file for file in files if not any(part.startswith(".") for part in file.relative_to(path).parts)]


def _source(file: Path) -> str:
    try:
        return importlib.util.decode_source(file.read_bytes())
    except (SyntaxError, UnicodeDecodeError):
        raise ValueError(f"{file} is not UTF-8 text, nor in an encoding that it declares. Save it as UTF-8.") from None


class Sources:
    """A file or folder of skills as it was when it was read. A later edit never reaches it, even in a new worker."""

    def __init__(self, folder: str, files: Mapping[str, str], entries: list[str]) -> None:
        self.folder = folder
        self.files = files
        self.entries = entries
        self._name = f"agent_skills_path_{os.urandom(8).hex()}"

    @classmethod
    def read(cls, path: Path) -> Self:
        """A folder's skills are in its own files whose names start with neither `_` nor `test_`."""
        folder = path if path.is_dir() else path.parent
        paths = {file.relative_to(folder).as_posix(): file for file in source_files(path)}
        files = {name: _source(file) for name, file in paths.items()}
        entries = [
            file.stem for file in paths.values() if file == path or (file.parent == path and _holds_skills(file))
        ]
        return cls(str(folder), files, entries)

    def to_json(self) -> dict[str, Any]:
        """The arguments that make an equal object."""
        return {"folder": self.folder, "files": self.files, "entries": self.entries}

    def hash(self) -> str:
        """Changes whenever the code does."""
        return hashlib.sha256(repr(self.to_json()).encode()).hexdigest()[:32]

    def modules(self) -> list[ModuleType]:
        """Import the files as a package of their own, so they import each other with `from . import x`."""
        if self._name not in sys.modules:
            spec = importlib.machinery.ModuleSpec(self._name, None, is_package=True)
            spec.submodule_search_locations = [self.folder]
            sys.modules[self._name] = importlib.util.module_from_spec(spec)
            sys.meta_path.insert(0, finder := _Finder(self._name, self.folder, self.files))
            weakref.finalize(self, finder.forget)
        return [importlib.import_module(f"{self._name}.{entry}") for entry in self.entries]


class _Finder:
    def __init__(self, package: str, folder: str, files: Mapping[str, str]) -> None:
        self._package = package
        self._folder = folder
        self._files = files

    def find_spec(self, name: str, path: object, target: object = None) -> importlib.machinery.ModuleSpec | None:
        top, *parts = name.split(".")
        stem = PurePosixPath(*parts)
        for file in (f"{stem}/__init__.py", f"{stem}.py") if top == self._package else ():
            if file in self._files:
                place = str(Path(self._folder, file))
                return importlib.util.spec_from_file_location(
                    name, place, loader=_Loader(name, place, self._files[file])
                )
        return None

    def forget(self) -> None:
        # A new list, since another thread may be walking the old one.
        sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
        for name in [name for name in list(sys.modules) if name.partition(".")[0] == self._package]:
            del sys.modules[name]


class _Loader(importlib.machinery.SourceFileLoader):
    def __init__(self, name: str, path: str, text: str) -> None:
        super().__init__(name, path)
        self._text = text

    def get_code(self, fullname: str) -> Any:
        return compile(self._text, self.path, "exec", dont_inherit=True)


def _holds_skills(file: Path) -> bool:
    return file.stem == "__init__" or not file.stem.startswith(("_", "test_", "conftest"))
