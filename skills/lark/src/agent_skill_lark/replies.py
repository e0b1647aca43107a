"""What Lark's reply means. It refuses inside HTTP 200, so only the body tells success."""

import httpx
from agent_skills_core import ErrorKind, SkillError
from agent_skills_net import check, retry_after
from pydantic import BaseModel, ValidationError

THROTTLED = 11232
REFUSALS = {
    THROTTLED: (ErrorKind.RATE_LIMITED, "Lark is throttling messages. Try again later."),
    19001: (ErrorKind.UPSTREAM_AUTH, 'The webhook\'s token is not valid. Check the setting "webhook_url".'),
    19021: (
        ErrorKind.UPSTREAM_AUTH,
        'The signature was refused. Check the setting "secret" and this machine\'s clock.',
    ),
    19022: (ErrorKind.UPSTREAM_AUTH, "This machine's IP address is not on the bot's allowlist."),
    19024: (ErrorKind.REJECTED, "The text must contain one of the keywords in the bot's security settings."),
}


class Verdict(BaseModel, defer_build=True):
    """The body of a reply."""

    code: int
    msg: str = ""


def confirm(reply: httpx.Response) -> None:
    """Raise unless Lark says that it took the message."""
    try:
        verdict = Verdict.model_validate_json(reply.content)
    except ValidationError:
        verdict = None
    if verdict and verdict.code in REFUSALS and not reply.is_server_error:
        kind, advice = REFUSALS[verdict.code]
        wait = (retry_after(reply) or 1.0) if verdict.code == THROTTLED else None
        raise SkillError(kind, f"Nothing was sent (code {verdict.code}). {advice}", wait, applied=False)
    token = reply.url.path.rstrip("/").rpartition("/")[2]
    if verdict and verdict.code and reply.status_code in (200, 400):
        reason = (verdict.msg.replace(token, "***") if token else verdict.msg)[:200]
        raise SkillError(ErrorKind.REJECTED, f"Nothing was sent (code {verdict.code}): {reason}", applied=False)
    check(reply)
    if not (verdict and verdict.code == 0 and reply.is_success):
        problem = f"The reply (HTTP {reply.status_code}) is not Lark's, so the message may or may not have been sent."
        raise SkillError(ErrorKind.UNAVAILABLE, f'{problem} Check the group, and the setting "webhook_url".')
