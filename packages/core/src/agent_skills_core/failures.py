"""Turns whatever a skill raised into a `SkillError` that is safe to show."""

import logging
import traceback
from collections.abc import Callable, Mapping

from pydantic import ValidationError

from agent_skills_core.call import Call
from agent_skills_core.errors import ErrorKind, SkillError
from agent_skills_core.validation import explain

_MESSAGE_LIMIT = 4000
_logger = logging.getLogger("agent_skills")


def translate(
    cause: BaseException, call: Call, kinds: Mapping[type[BaseException], ErrorKind], redact: Callable[[str], str]
) -> SkillError:
    """Map by class, the most specific first. Nothing is applied before the body starts, or in a dry run."""
    grouped = isinstance(cause, BaseExceptionGroup)
    while isinstance(cause, BaseExceptionGroup):
        cause = cause.exceptions[0]
    applied = retry_after = None
    if isinstance(cause, SkillError):
        kind, message, retry_after = cause.kind, cause.message, cause.retry_after
        # A sibling task or a nested call cannot speak for what the rest of the body did.
        applied = None if grouped or cause.call_id else cause.applied
    elif mapped := next((kinds[base] for base in type(cause).__mro__ if base in kinds), None):
        kind, message = mapped, explain(cause) if isinstance(cause, ValidationError) else str(cause)
        message = message or type(cause).__name__
    else:
        kind, message = ErrorKind.INTERNAL, f"failed unexpectedly. The host's log has the place, under call {call.id}."
        log_unexpected(cause, call)
    message = redact(message.removeprefix(f"{call.skill}: "))[:_MESSAGE_LIMIT]
    applied = applied if call.started and call.mode == "run" else False
    blameless = isinstance(cause, SkillError) and cause.blameless
    return SkillError(kind, f"{call.skill}: {message}", retry_after, applied, blameless=blameless)


def log_unexpected(cause: BaseException, call: Call) -> None:
    """Log the exception's class and stack. Its text is left out, since it may hold a payload or a secret."""
    frames = traceback.extract_tb(cause.__traceback__)
    stack = "".join(f"\n  {frame.filename}:{frame.lineno} in {frame.name}" for frame in frames)
    fields = {"call_id": call.id, "skill": call.skill}
    _logger.error("%s raised %s in call %s%s", call.skill, type(cause).__name__, call.id, stack, extra=fields)
