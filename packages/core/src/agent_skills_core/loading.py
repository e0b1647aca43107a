"""Imports a package of skills, by module name or from a file or folder."""

import hashlib
import importlib
import importlib.machinery
import importlib.util
import sys
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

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


def source_hash(path: Path) -> str:
    """Changes whenever the code at `path` does."""
    total = hashlib.sha256()
    for file in source_files(path):
        total.update(f"{file}\0".encode() + hashlib.sha256(file.read_bytes()).digest())
    return total.hexdigest()[:32]


def import_path(path: Path) -> list[ModuleType]:
    """Import a file, or each file of a folder whose name starts with neither `_` nor `test_`.

    The files form a package of their own, named after their hash, so they import each other with `from . import x`.
    """
    name = f"agent_skills_path_{source_hash(path)}"
    folder = path if path.is_dir() else path.parent
    if name not in sys.modules:
        for file in source_files(path):
            # Bytecode is keyed by size and whole seconds, so it can hide a quick edit.
            with suppress(OSError):
                Path(importlib.util.cache_from_source(str(file))).unlink()
        importlib.invalidate_caches()
        spec = importlib.machinery.ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [str(folder)]
        sys.modules[name] = importlib.util.module_from_spec(spec)
    files = [f for f in sorted(path.glob("*.py")) if _holds_skills(f)] if path.is_dir() else [path]
    return [importlib.import_module(f"{name}.{file.stem}") for file in files]


def _holds_skills(file: Path) -> bool:
    return file.stem == "__init__" or not file.stem.startswith(("_", ".", "test_", "conftest"))
