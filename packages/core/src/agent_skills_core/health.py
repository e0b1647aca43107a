"""`@health_check`: lets a package say whether it is fit to take calls."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from agent_skills_core.signature import Need, function_needs


@dataclass(frozen=True)
class HealthCheck:
    """What `@health_check` returns. Like a skill, it is found as an attribute of the package's module."""

    function: Callable[..., Any]
    needs: tuple[Need, ...]


def health_check(function: Callable[..., Any]) -> HealthCheck:
    """Mark a function, sync or async, that raises or returns False when the package is unfit.

    It may take the settings and resources of the package's skills. A swap and `skctl doctor` run it.
    """
    return HealthCheck(function, function_needs(function, sys._getframe(1).f_locals))
