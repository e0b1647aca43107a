"""Stops calling a skill whose upstream keeps failing, and lets one probe through after a pause."""

import logging
from time import monotonic
from typing import Any

from agent_skills_core import ErrorKind, SkillError
from agent_skills_core.call import Call, Handler

from agent_skills_runtime.host import OUTAGES, Collateral, LocalError, refusal
from agent_skills_runtime.route import Route

_COUNTED = frozenset({ErrorKind.UNAVAILABLE, ErrorKind.TIMEOUT, ErrorKind.CRASHED})
_ANSWERED = frozenset({ErrorKind.NOT_FOUND, ErrorKind.REJECTED, ErrorKind.CONFLICT})
_logger = logging.getLogger("agent_skills")


def breaker(next_handler: Handler, route: Route) -> Handler:
    circuit, threshold, cooldown = route.circuit, route.config.breaker_failures, route.config.breaker_cooldown
    if not threshold:
        return next_handler

    def admit_probe(call: Call) -> bool:
        wait = circuit.open_until - monotonic()
        if wait > 0 or circuit.probing:
            message = f"it failed {circuit.failures} times in a row, so calls are paused"
            raise refusal(call, ErrorKind.CIRCUIT_OPEN, message, retry_after=round(max(wait, 0.1), 3))
        circuit.probing = True
        return True

    def failed(call: Call, probe: bool) -> None:
        circuit.failures += 1
        if probe or (circuit.failures >= threshold and not circuit.open_until):
            circuit.open_until = monotonic() + cooldown
            _logger.warning("%s: circuit open", call.skill, extra={"call_id": call.id, "skill": call.skill})

    def answered(probe: bool) -> None:
        # A slow call from before the outage is no proof that it is over.
        if probe or not circuit.open_until:
            circuit.failures, circuit.open_until = 0, 0.0

    async def handle(call: Call) -> Any:
        if call.mode != "run":
            return await next_handler(call)
        probe = admit_probe(call) if circuit.open_until else False
        try:
            data = await next_handler(call)
        except (LocalError, Collateral):
            raise
        except SkillError as error:
            if error.blameless:
                raise
            if error.kind in OUTAGES:
                circuit.judge(cooldown, failed=True)
            if error.kind in _COUNTED:
                failed(call, probe)
            elif error.kind in _ANSWERED and call.started:
                answered(probe)
            raise
        finally:
            if probe:
                circuit.probing = False
        if circuit.doubt:
            circuit.judge(cooldown, failed=False)
        if circuit.failures:
            answered(probe)
        return data

    return handle
