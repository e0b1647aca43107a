"""What a request's query and headers say about its call."""

import math
import re
from collections.abc import Collection
from typing import Any
from urllib.parse import parse_qsl

from agent_skills_core.suggest import did_you_mean
from starlette.types import Scope

from agent_skills_server.body import BodyError

_FLAGS = {"true": True, "1": True, "false": False, "0": False}
_ASYNC = re.compile(rb"(?i)(^|,)\s*respond-async\s*($|[,;])")
_HEADERS = {b"idempotency-key": "idempotency_key", b"traceparent": "traceparent", b"approval-token": "approval"}


def read_query(scope: Scope, known: Collection[str]) -> dict[str, str]:
    """The query's parameters. An unknown one raises `BodyError`: a misspelt `dry_run` must not run a write."""
    query: dict[str, str] = {}
    for key, value in parse_qsl(scope["query_string"].decode(errors="replace"), keep_blank_values=True):
        if key not in known:
            hint = did_you_mean(key[:80], known)
            raise BodyError(400, f'unknown query parameter "{key[:80]}"{hint}. This URL takes {" and ".join(known)}.')
        if key in query:
            raise BodyError(400, f"the query gives {key} twice")
        query[key] = value
    return query


def read_options(scope: Scope) -> dict[str, Any]:
    """Options for `Runtime.run`, and `approval`, `events` and `background` if they are given. Raises `BodyError`."""
    options: dict[str, Any] = {}
    for name, value in scope["headers"]:
        if name in _HEADERS:
            options[_HEADERS[name]] = value.decode("latin-1")
        elif name == b"accept" and b"text/event-stream" in value.lower():
            options["events"] = True
        elif name == b"prefer" and _ASYNC.search(value):
            options["background"] = True
    if len(key := options.get("idempotency_key", "")) > 1 and key[0] == key[-1] == '"':
        options["idempotency_key"] = key[1:-1]  # The IETF draft quotes it, and most clients do not.
    if scope["query_string"]:
        query = read_query(scope, ("dry_run", "timeout"))
        if (flag := _FLAGS.get(query.get("dry_run", "false").lower())) is None:
            raise BodyError(400, "dry_run must be true or false")
        options["dry_run"] = flag
        if "timeout" in query:
            options["timeout"] = _seconds(query["timeout"])
            if options.get("background") and not flag:
                raise BodyError(400, "a background call takes no timeout. Leave it out, and cancel the run if need be.")
    return options


def _seconds(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise BodyError(400, "timeout must be a positive number of seconds")
