"""Kinds of package that other distributions add, through an entry point that is named after the kind's key."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from agent_skills_runtime.installed import find_installed

if TYPE_CHECKING:
    from agent_skills_runtime.config import PackageConfig
    from agent_skills_runtime.kinds.lookup import Found, Lookup

GROUP = "agent_skills_kinds"


@dataclass(frozen=True)
class Kind:
    """What an entry point's module holds as `KIND`."""

    section: "type[PackageConfig]"
    """The table's model, with the kind's own keys. Its `kind` is the entry point's name."""
    find: "Callable[[Lookup], Found]"
    composes: bool = False
    """Its skills call others, so it is found last, and is shown them in `Lookup.skills`."""


def kind_keys() -> list[str]:
    """The key of each installed kind."""
    return list(find_installed(group=GROUP)[0])


@cache
def load_kind(key: str) -> Kind:
    """The kind of one of `kind_keys`."""
    kind: Kind = import_module(find_installed(group=GROUP)[0][key][0].module).KIND
    return kind
