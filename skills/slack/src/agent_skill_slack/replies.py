"""What Slack's reply means. Its body is one word: `ok`, or the reason for a refusal."""

import re

import httpx
from agent_skills_core import ErrorKind, SkillError
from agent_skills_net import check

REASON = re.compile(r"[a-z]{1,20}(_[a-z]{1,20}){1,8}")
REVOKED = ErrorKind.UPSTREAM_AUTH, 'The webhook is wrong, disabled or removed. Check the setting "webhook_url".'
NO_CHANNEL = ErrorKind.MISCONFIGURED, 'The webhook\'s channel is gone or archived. Set another "webhook_url".'
RESTRICTED = ErrorKind.REJECTED, "An administrator has restricted posting to this channel."
REFUSALS = {
    "invalid_token": REVOKED,
    "no_active_hooks": REVOKED,
    "no_service": REVOKED,
    "no_service_id": REVOKED,
    "no_team": REVOKED,
    "team_disabled": REVOKED,
    "channel_is_archived": NO_CHANNEL,
    "channel_not_found": NO_CHANNEL,
    "action_prohibited": RESTRICTED,
    "posting_to_general_channel_denied": RESTRICTED,
}


def confirm(reply: httpx.Response) -> None:
    """Raise unless Slack says that it took the message."""
    word = reply.text.strip()
    if reply.is_success and word == "ok":
        return
    if reply.status_code in (200, 400, 403, 404, 410) and REASON.fullmatch(word):
        kind, advice = REFUSALS.get(word, (ErrorKind.REJECTED, "Slack refused the message."))
        raise SkillError(kind, f"Nothing was sent ({word}). {advice}", applied=False)
    check(reply)
    problem = f'Slack did not answer "ok" (HTTP {reply.status_code}), so the message may or may not have been sent.'
    raise SkillError(ErrorKind.UNAVAILABLE, f'{problem} Check the channel, and the setting "webhook_url".')
