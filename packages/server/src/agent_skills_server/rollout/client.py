"""Compares a config with an environment's servers, and rolls it out to them."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import httpx
from agent_skills_core import ErrorKind, SkillError
from agent_skills_runtime import Config
from agent_skills_runtime.outline import digest, outline

from agent_skills_server.rollout.environments import Environment
from agent_skills_server.rollout.processes import GRACE

_KINDS = {401: ErrorKind.FORBIDDEN, 403: ErrorKind.FORBIDDEN, 429: ErrorKind.RATE_LIMITED}
_GROUPS = ("added", "removed", "upgraded", "rolled_back")


@dataclass(frozen=True)
class Step:
    """What became of one server: `deployed`, `unchanged`, `failed` or `skipped`."""

    server: str
    status: str
    details: list[str] = field(default_factory=list)
    kind: ErrorKind | None = None

    def __str__(self) -> str:
        return "\n  ".join((f"{self.server}: {self.status}", *self.details))


@dataclass(frozen=True)
class Change:
    """One key that differs. None stands for a key that is not there."""

    key: str
    old: str | None
    new: str | None

    def __str__(self) -> str:
        if self.old is None:
            return f"+ {self.key} = {self.new}"
        return f"- {self.key} = {self.old}" if self.new is None else f"~ {self.key}: {self.old} -> {self.new}"


def compare(config: Config, environment: Environment) -> dict[str, list[Change]]:
    """What `config` would change on each server. Raises `ConfigError` and `SkillError`."""
    new, changes = outline(config), {}
    body = {"digests": {key: entry.digest for key, entry in new.items()}}
    with _client(environment, 30) as client:
        for server in environment.servers:
            old = _post(client, server, "config/changes", body, "old")["old"]
            changes[server] = [Change(key, old[key], new[key].shown if key in new else None) for key in sorted(old)]
    return changes


def deploy(config: Config, environment: Environment, timeout: float) -> Iterator[Step]:
    """Have each server in turn reload its own copy of `config`, until one fails. Raises `ConfigError`."""
    failed = False
    with _client(environment, timeout + 2 * GRACE) as client:
        for server in environment.servers:
            try:
                yield Step(server, "skipped") if failed else _deploy(client, server, digest(config), timeout)
            except SkillError as error:
                failed = True
                yield Step(server, "failed", error.message.splitlines(), error.kind)


def _deploy(client: httpx.Client, server: str, expected: str, timeout: float) -> Step:
    _await_ready(client, server, timeout, "so it was not asked to reload")
    report = _post(client, server, "deploy", {"digest": expected, "timeout": timeout}, "refused")
    if report["refused"]:
        reasons = (f"{r['package']}: {r['reason']}" if r["package"] else r["reason"] for r in report["refused"])
        raise SkillError(ErrorKind.REJECTED, "\n".join(reasons))
    _await_ready(client, server, timeout, "after it took the new config")
    details = [
        line
        for group in _GROUPS
        for change in report[group]
        for line in (f"{group.replace('_', ' ')} {change['package']} {change['version']}", *change["notes"])
    ]
    return Step(server, "deployed" if report["changed"] else "unchanged", details)


def _client(environment: Environment, timeout: float) -> httpx.Client:
    return httpx.Client(headers={"Authorization": f"Bearer {environment.token.read()}"}, timeout=timeout)


def _await_ready(client: httpx.Client, server: str, timeout: float, when: str) -> None:
    deadline = time.monotonic() + timeout
    while True:
        try:
            reply = client.get(f"{server.rstrip('/')}/readyz", timeout=timeout)
            if reply.status_code == 200:
                return
            cause = _cause(reply)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = str(error) or type(error).__name__
        if time.monotonic() >= deadline:
            raise SkillError(ErrorKind.UNAVAILABLE, f"it was not ready in {timeout:g} s, {when}: {cause}")
        time.sleep(0.2)


def _post(client: httpx.Client, server: str, route: str, body: object, key: str) -> dict[str, Any]:
    try:
        reply = client.post(f"{server.rstrip('/')}/v1/{route}", json=body)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise SkillError(ErrorKind.UNAVAILABLE, f"{server} gave no answer, so its state is unknown: {error}") from None
    with suppress(ValueError):
        if isinstance(answer := reply.json(), dict) and key in answer:
            return answer
    raise SkillError(_KINDS.get(reply.status_code, ErrorKind.UNAVAILABLE), f"{server} answered {_cause(reply)}")


def _cause(reply: httpx.Response) -> str:
    with suppress(ValueError, LookupError, TypeError):
        return f"{reply.status_code}: {reply.json()['error']['message']}"
    return f"{reply.status_code} {reply.reason_phrase}"
