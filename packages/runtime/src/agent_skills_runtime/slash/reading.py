"""From a line to a call, or to an answer that needs none."""

from contextlib import suppress
from dataclasses import dataclass, fields
from typing import Any, Protocol

from agent_skills_core import ErrorKind, SkillError
from agent_skills_core.suggest import did_you_mean

from agent_skills_runtime.config import Config
from agent_skills_runtime.outcome import Outcome
from agent_skills_runtime.package import Grants, SkillInfo
from agent_skills_runtime.slash.command import Command
from agent_skills_runtime.slash.table import HELP, spellings, successor
from agent_skills_runtime.slash.words import MistakeError, fold, split_command

LONGEST = 40_000


class _Runtime(Protocol):
    @property
    def config(self) -> Config: ...
    def describe(self, name: str, may_call: Grants | None = None) -> SkillInfo: ...


@dataclass(slots=True)
class SlashOutcome(Outcome):
    """An `Outcome`, with a sentence for the person if the command is deprecated."""

    notice: str | None = None

    def to_json(self) -> dict[str, Any]:
        """The envelope as JSON values."""
        return Outcome.to_json(self) | {"notice": self.notice}


@dataclass(frozen=True)
class SlashCall:
    """What a line asks for."""

    skill: str
    arguments: dict[str, Any]
    usage: str
    notice: str | None

    def finish(self, outcome: Outcome) -> SlashOutcome:
        """The call's outcome, with the usage line if the skill refused its input."""
        parts = {field.name: getattr(outcome, field.name) for field in fields(outcome)}
        if (error := outcome.error) and error.kind is ErrorKind.INVALID_INPUT:
            parts["error"] = SkillError(error.kind, f"{error.message}\nUsage: {self.usage}", applied=error.applied)
        return SlashOutcome(**parts, notice=self.notice)


def read_line(runtime: _Runtime, line: str, may_call: Grants | None = None) -> SlashCall | SlashOutcome:
    """The call that `line` asks for, or else help or a mistake. Nothing runs."""
    if len(line) > LONGEST:
        return _refusal(ErrorKind.INVALID_INPUT, f"a command is at most {LONGEST:,} characters")
    if (parts := split_command(line)) is None:
        return _refusal(ErrorKind.INVALID_INPUT, "a command starts with a slash. /help lists them.")
    (typed, text), menu = parts, _Menu(runtime, may_call)
    wants_help = fold(typed) in (HELP, "")
    if wants_help and not text:
        return _help(menu.in_use(), "\n".join(map(_line, menu.in_use())) or "There are no commands.")
    if wants_help:
        typed = text
    name = menu.names.get(fold(typed))
    command, notice = (menu.command(name), menu.notice(name)) if name else (None, None)
    if command is None:
        known = (f"/{each}" for other in menu.in_use() for each in (other.name, *other.table.aliases))
        typed = f"/{typed[:80].removeprefix('/')}"
        message = f'there is no command "{typed}"{did_you_mean(typed, known)}. /help lists them.'
        return _refusal(ErrorKind.NOT_FOUND, notice or message, notice=notice)
    if wants_help or fold(text) == "__help":
        about = (f"  {key}: {note}" for key, note in command.to_json()["arguments"].items() if note)
        return _help([command], "\n".join([_line(command), *about]), notice)
    try:
        return SlashCall(command.table.skill or "", command.arguments(text), command.usage, notice)
    except MistakeError as mistake:
        message = f"/{command.name}: {mistake}.\nUsage: {command.usage}"
        return _refusal(ErrorKind.INVALID_INPUT, message, command.info.name, notice)


class _Menu:
    """The commands of one caller. The others do not exist for it, not even as a successor or a suggestion."""

    def __init__(self, runtime: _Runtime, may_call: Grants | None) -> None:
        self._runtime, self._may_call, self._config = runtime, may_call, runtime.config
        self.names = spellings(self._config)

    def command(self, name: str) -> Command | None:
        table = self._config.slash[name]
        if table.skill is not None:
            with suppress(SkillError, ValueError):  # The caller may have only a major that the table does not fit.
                return Command(name, table, self._runtime.describe(table.skill, self._may_call))
        return None

    def in_use(self) -> list[Command]:
        names = sorted(name for name, table in self._config.slash.items() if table.deprecated is None)
        return [command for name in names if (command := self.command(name))]

    def notice(self, name: str) -> str | None:
        if (last := successor(self._config, self.names, name)) == name:
            return None
        if newer := self.command(last):
            return f"/{name} is deprecated. Use {newer.usage}"
        return f"/{name} is deprecated." if self.command(name) else None


def _line(command: Command) -> str:
    aliases = ", ".join(f"/{alias}" for alias in command.table.aliases)
    return f"{command.usage} - {command.to_json()['description']}" + (aliases and f" (also {aliases})")


def _help(commands: list[Command], text: str, notice: str | None = None) -> SlashOutcome:
    data = {"text": text, "commands": [command.to_json() for command in commands]}
    return SlashOutcome("success", data, None, "", notice=notice)


def _refusal(kind: ErrorKind, message: str, skill: str = "", notice: str | None = None) -> SlashOutcome:
    error = SkillError(kind, message.encode(errors="replace").decode(), applied=False)
    return SlashOutcome("error", None, error, skill, notice=notice)
