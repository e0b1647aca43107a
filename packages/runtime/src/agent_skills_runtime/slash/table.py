"""A config's commands, checked against the skills in service."""

import re
from collections.abc import Callable

from agent_skills_core import SkillError
from agent_skills_core.suggest import did_you_mean

from agent_skills_runtime.config import Config, ConfigError
from agent_skills_runtime.package import SkillInfo
from agent_skills_runtime.slash.command import Command
from agent_skills_runtime.slash.words import fold

HELP = "help"


def spellings(config: Config) -> dict[str, str]:
    """The command that each folded name or alias stands for. Raises `ConfigError`."""
    names: dict[str, str] = {}
    for name, table in config.slash.items():
        for spelling in (name, *table.aliases):
            if not re.fullmatch(r"\w{1,64}", folded := fold(spelling)):
                raise _fault(config, name, f'"{spelling}" cannot be typed: use up to 64 letters, digits, _ and -')
            if folded == HELP:
                raise _fault(config, name, "/help is built in. Choose another name")
            if (owner := names.setdefault(folded, name)) != name:
                raise _fault(config, name, f"/{spelling} already stands for /{owner}")
    return names


def successor(config: Config, names: dict[str, str], name: str) -> str:
    """The command in use that `name` leads to, which may be itself. Raises `ConfigError`."""
    seen = [name]
    while (newer := config.slash[seen[-1]].deprecated) is not None:
        if fold(newer) not in names:
            raise _fault(config, seen[-1], f'deprecated names no command: "{newer}"{did_you_mean(newer, names)}')
        if names[fold(newer)] in seen:
            raise _fault(config, name, "deprecated leads in a circle")
        seen.append(names[fold(newer)])
    return seen[-1]


def check(config: Config, describe: Callable[[str], SkillInfo]) -> None:
    """Raise `ConfigError` for a command that could not work."""
    names = spellings(config)
    for name, table in config.slash.items():
        if successor(config, names, name) == name and table.skill is None:
            raise _fault(config, name, 'say what it calls, with skill = "NAME"')
        try:
            if table.skill is not None:
                _check_presets(Command(name, table, describe(table.skill)))
        except (SkillError, ValueError) as error:
            raise _fault(config, name, str(error)) from None


def _check_presets(command: Command) -> None:
    if preset := command.table.defaults | command.table.fixed:
        from agent_skills_runtime.executors.schema_check import SchemaCheck

        if fault := SchemaCheck({**command.info.spec.input_schema, "required": []}).fault(preset):
            raise ValueError(f"defaults and fixed must fit {command.info.name}: {fault}")


def _fault(config: Config, name: str, reason: str) -> ConfigError:
    return ConfigError(f"{config.file or 'config'}: [slash.{name}]: {reason}")
