"""What a package says that it needs of its host. Saying so grants nothing."""

import re
from types import ModuleType
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict

from agent_skills_core.network import parse_rule

SETTING = re.compile(r"\{(\w+)\}")
_CONDITION = re.compile(r"(.+) if \{(\w+)\}")


def split_condition(entry: str) -> tuple[str, str | None]:
    """An entry without its ` if {setting}`, and that setting."""
    match = _CONDITION.fullmatch(entry)
    return (match[1], match[2]) if match else (entry, None)


def _check_host(entry: str) -> str:
    target, _ = split_condition(entry)
    if not entry.isprintable():
        raise ValueError("it holds a control character")
    if not re.fullmatch(r"\{\w+\}(:(\{\w+\}|[0-9]{1,5}))?", target):
        parse_rule(target)
    return entry


def _check_path(entry: str) -> str:
    target, _ = split_condition(entry)
    if not entry.isprintable() or not re.fullmatch(r"(\{\w+\}|~)(/[^{}]*)?|/[^{}]*", target):
        raise ValueError('start a path with "/", "~/" or a setting such as "{root}"')
    return entry


class Permissions(BaseModel):
    """The hosts and paths that a package needs. `{name}` stands for the value of one of its settings."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    network: tuple[Annotated[str, AfterValidator(_check_host)], ...] = ()
    read: tuple[Annotated[str, AfterValidator(_check_path)], ...] = ()
    write: tuple[Annotated[str, AfterValidator(_check_path)], ...] = ()

    @classmethod
    def declared_in(cls, *modules: ModuleType) -> Self | None:
        """All that the attributes of these modules declare, or None if there is no declaration."""
        found = [value for module in modules for value in vars(module).values() if isinstance(value, cls)]
        merged = {key: sorted({entry for one in found for entry in getattr(one, key)}) for key in cls.model_fields}
        return cls.model_validate(merged) if found else None

    def entries(self) -> list[tuple[str, str]]:
        """Each entry, after the config key that would grant it."""
        return [(key, entry) for key, entries in self for entry in entries]
