"""Finds the code that a package imports from the host's environment, without running any of it."""

import importlib.util
import re
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

_IMPORT = re.compile(r"(?m)(?:^\ufeff?|[;:])[ \t]*(?:from[ \t]+(\w[\w.]*)[ \t]+)?import[ \t]+(\([^)]*|[\w., \t]+)")


def imported(module: str | None, source: Path | None) -> Iterator[Path]:
    """The site folders, the package, and each module elsewhere that it imports, as an editable install's are.

    The folder around such a module is a project, with whatever its owner keeps there, and is left out.
    """
    user = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    sites = [Path(folder) for folder in (*site.getsitepackages(), *user)]
    whole = [*sites, Path(sysconfig.get_path("stdlib"))]
    yield from whole
    foreign = _not_installed(sites)
    own = [path for name in filter(None, ["agent_skills_core", module]) for path in _locate(name)]
    waiting = [*own, *filter(None, [source])]
    seen, names = set(waiting), set[str]()
    while waiting:
        yield (path := waiting.pop())
        yield from path.parent.glob(f"{path.stem}-*.dist-info")
        new = set(_names(path)) - names
        names |= new
        for found in {found for name in new for found in _locate(name)} - seen:
            seen.add(found)
            nearest = next((above for above in found.parents if above in foreign or str(above) in sys.path), None)
            if nearest not in foreign and not found.is_symlink() and not any(map(found.is_relative_to, whole)):
                waiting.append(found)


def _not_installed(sites: Iterable[Path]) -> set[Path]:
    """Where the host imports from although nothing was installed there, such as its own script's folder."""
    files = [file for folder in sites for file in folder.glob("*.pth")]
    listed = {file.parent / line.strip() for file in files for line in file.read_text("utf-8", "replace").splitlines()}
    folders = {Path(entry).absolute() for entry in sys.path} - listed
    return {folder for folder in folders if not any(folder.glob("*.dist-info"))}


def _names(path: Path) -> Iterator[str]:
    for file in path.rglob("*.py") if path.is_dir() else [path]:
        with suppress(OSError):
            for origin, listed in _IMPORT.findall(file.read_text("utf-8", "replace")):
                for name in re.findall(r"(?:^|[,(])\s*([\w.]+)", listed):
                    yield f"{origin}.{name}" if origin else name
                if origin:
                    yield origin


def _locate(name: str) -> list[Path]:
    """The outermost regular package or module of a dotted name. A bare folder is never taken whole."""
    top, *rest = name.split(".")
    try:
        spec = None if top in sys.stdlib_module_names or top == "__main__" else importlib.util.find_spec(top)
    except (ImportError, ValueError):
        return []
    if spec is None:
        return []
    folders = [Path(folder) for folder in spec.submodule_search_locations or ()]
    if spec.has_location and spec.origin:
        return folders or [Path(spec.origin)]
    for part in filter(None, rest):
        folders = [folder / part for folder in folders]
        found = [folder for folder in folders if (folder / "__init__.py").is_file()]
        if found := found or [file for folder in folders if (file := folder.with_suffix(".py")).is_file()]:
            return found
    return []
