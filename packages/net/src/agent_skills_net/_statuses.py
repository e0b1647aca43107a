"""What a reply's status means to a caller."""

import re
import time
from datetime import UTC
from email.utils import parsedate_to_datetime

import httpx
from agent_skills_core import ErrorKind

from agent_skills_net._visit import Visit, host_of

_KINDS = {
    **dict.fromkeys((401, 403, 407), ErrorKind.UPSTREAM_AUTH),
    **dict.fromkeys((404, 410), ErrorKind.NOT_FOUND),
    **dict.fromkeys((408, 504), ErrorKind.TIMEOUT),
    **dict.fromkeys((409, 412), ErrorKind.CONFLICT),
    **dict.fromkeys((501, 505), ErrorKind.REJECTED),
    429: ErrorKind.RATE_LIMITED,
}


def refused(status: int) -> bool:
    """Whether the status says that the request was not acted on. A 503 may come from a gateway, after it was."""
    return 400 <= status < 500 or status in (501, 505)


def check(reply: httpx.Response) -> httpx.Response:
    """Raise the `SkillError` that a status of 400 or more stands for. Otherwise return the reply."""
    status = reply.status_code
    if status < 400:
        return reply
    kind = _KINDS.get(status, ErrorKind.REJECTED if status < 500 else ErrorKind.UNAVAILABLE)
    message = f"{host_of(reply.request)} answered {status} {httpx.codes.get_reason_phrase(status)}".rstrip()
    visit: Visit = reply.extensions.get("visit") or Visit.current()
    raise visit.failure(reply.request, kind, message, reached=not refused(status), wait=retry_after(reply))


def retry_after(reply: httpx.Response) -> float | None:
    """The seconds that `Retry-After` asks for. A date is measured on the server's own clock, if it sent that."""
    value = reply.headers.get("retry-after", "").strip()
    if re.fullmatch(r"[0-9]{1,10}(\.[0-9]+)?", value):
        return float(value)
    then = _moment(value)
    return None if then is None else max(0.0, then - (_moment(reply.headers.get("date", "")) or time.time()))


def _moment(text: str) -> float | None:
    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
