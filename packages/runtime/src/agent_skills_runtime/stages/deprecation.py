"""Points the callers of a deprecated skill to its successor, once."""

import logging
import re
import warnings
from collections.abc import Awaitable
from typing import Any

from agent_skills_core.call import Call, Handler
from agent_skills_core.spec import NAME_PATTERN

from agent_skills_runtime.route import Route

_logger = logging.getLogger("agent_skills")


def deprecation(next_handler: Handler, route: Route) -> Handler:
    advice = route.info.spec.deprecated
    if advice is None:
        return next_handler
    message = f"{route.name} is deprecated: {f'use {advice}' if re.match(NAME_PATTERN, advice) else advice}"
    warned = False

    def handle(call: Call) -> Awaitable[Any]:
        nonlocal warned
        if not warned:
            warned = True
            _logger.warning("%s", message, extra={"call_id": call.id, "skill": call.skill})
            warnings.warn(message, DeprecationWarning, stacklevel=4)
        return next_handler(call)

    return handle
