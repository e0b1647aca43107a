"""Cheap signs that a file or a setting has changed. No secret file is opened for them."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from agent_skills_core.injection import setting_variable

from agent_skills_runtime.config import Config
from agent_skills_runtime.package import Package

HostSettings = Mapping[str, Mapping[str, Any]]


def file_stamp(path: str | Path) -> tuple[int, ...]:
    """Differs after the file is written, replaced or removed. Links are followed, as mounted secrets need."""
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def reference_stamps(name: str, config: Config, settings: HostSettings) -> list[object]:
    """The state of the files and variables that a package's settings refer to."""
    section = config.package.get(name)
    values = {**(section.settings if section else {}), **settings.get(name, {})}
    return list(_references(list(values.values()), config.folder))


def settings_stamp(package: Package, config: Config, settings: HostSettings) -> int:
    """Differs once a setting that lives outside the config has changed."""
    fields = (field for spec in package.manifest.skills for field in (spec.settings_schema or {}).get("properties", ()))
    variables = (os.environ.get(setting_variable(package.name, field)) for field in fields)
    return hash((*variables, *reference_stamps(package.name, config, settings)))


def _references(value: Any, folder: Path) -> Iterator[object]:
    match value:
        case {"env": str(variable), **rest} if not rest:
            yield hash(os.environ.get(variable))
        case {"file": str(file), **rest} if not rest:
            yield file_stamp(folder / os.path.expanduser(file))  # noqa: PTH111 - never raises
        case dict() | list():
            for child in value.values() if isinstance(value, dict) else value:
                yield from _references(child, folder)
