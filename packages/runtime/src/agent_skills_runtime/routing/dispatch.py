"""Takes a contract's call to an implementation, and past it in an outage."""

from collections.abc import Callable
from copy import copy
from time import monotonic
from typing import Any

from agent_skills_core import Effect, ErrorKind, SkillError
from agent_skills_core.call import Call, Handler
from agent_skills_core.values import digest
from pydantic_core import from_json

from agent_skills_runtime.host import OUTAGES, Host, refusal
from agent_skills_runtime.route import Route
from agent_skills_runtime.routing.choice import eligible, ranked
from agent_skills_runtime.routing.table import ContractRoute
from agent_skills_runtime.stages.attempt import Inspection
from agent_skills_runtime.stages.idempotency import at_most_once


def dispatch(contract: ContractRoute, host: Host, compose: Callable[[Route, Host], Handler]) -> Handler:
    """Each implementation is called down its own whole path, under its own limits and approval."""
    policy, reads = contract.policy, contract.info.spec.effect is Effect.READ

    async def ask(member: Route, call: Call, later: list[Route]) -> Any:
        inner = copy(call)
        inner.skill, inner.version = member.name, member.info.version
        inner.started, inner.answered_by = False, None
        if later and call.retries is None:  # Another skill is a better bet than a second try.
            inner.retries = 0
        if later and reads:  # A hung one must leave time for the rest.
            now, share = monotonic(), member.timeout / sum(route.timeout for route in (member, *later))
            inner.deadline = now + (call.deadline - now) * share
        if contract.config.approval:
            member = member.with_approval()
        member.handler = member.handler or compose(member, host)
        try:
            return await member.handler(inner)
        finally:
            # An idempotent skill may have had its effect before the wait for a retry.
            inner.started |= member.info.spec.effect is Effect.IDEMPOTENT and inner.attempts > call.attempts
            call.answered_by, call.version, call.id = inner.skill, inner.version, inner.id
            call.attempts, call.cached, call.result = inner.attempts, inner.cached, inner.result
            call.started, call.streamed = inner.started, inner.streamed

    async def in_turn(call: Call) -> Any:
        members = eligible(contract, call)
        runs = call.mode == "run"
        queue = ranked(members)[: None if policy.fallback and runs else 1]
        question = _digest(call) if policy.stale and runs else None
        call.stored = call.stored or question is not None or (call.typed and call.on_item is None)
        failures: list[tuple[Route, SkillError]] = []
        for at, member in enumerate(queue):
            try:
                data = await ask(member, call, queue[at + 1 :])
            except SkillError as error:
                # Even an idempotent effect would happen twice, if two skills each had it once.
                harmless = member.info.spec.effect is Effect.READ or error.applied is False
                if error.kind not in OUTAGES or call.streamed or not harmless:
                    raise
                failures.append((member, error))
                if monotonic() >= call.deadline:
                    break
            else:
                call.degraded = bool(failures) or member is not members[0]
                if question and not call.cached:
                    contract.memory.keep((call.caller, question), call, data, policy.stale)
                return data
        if question and (kept := contract.memory.find((call.caller, question), call)):
            asked = [member for member, _ in failures]
            for member in (member for member in members if member.name == kept.skill):
                if member in asked or not (member.config.approval or contract.config.approval):
                    call.answered_by, call.version, call.result = member.name, member.info.version, None
                    call.cached = call.degraded = True
                    return from_json(kept.text)
        first, cause = failures[0]
        call.answered_by, call.version = first.name, first.info.version
        raise cause

    # The key is claimed in the contract's name, so that a repeat never gets as far as a choice.
    once = at_most_once(in_turn, contract, host, _identify, writes=not reads)

    async def handle(call: Call) -> Any:
        eligible(contract, call)
        call.id = call.id  # Made now, so that every implementation logs the same one.
        for member in contract.members:  # A reload must not close one that the call may yet turn to.
            member.package.active += 1
        try:
            return await once(call)
        finally:
            for member in contract.members:
                member.package.active -= 1

    return handle


async def _identify(call: Call) -> Inspection:
    if (identity := _digest(call)) is None:
        raise refusal(call, ErrorKind.INVALID_INPUT, "its arguments are nested too deeply, or cannot be read")
    return Inspection({}, identity)


def _digest(call: Call) -> str | None:
    try:
        return digest([call.arguments or {}, call.requires])
    except (ValueError, RecursionError, OSError):
        return None
