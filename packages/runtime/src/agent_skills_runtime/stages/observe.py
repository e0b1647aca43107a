"""Counts, times and logs each call, never with its payload, and lets only `SkillError` and cancellation out."""

import logging
from time import monotonic
from typing import Any

from agent_skills_core import SkillError
from agent_skills_core.call import Call, Handler
from agent_skills_core.failures import translate
from agent_skills_core.tracing import current_call, log_fields, trace_id

from agent_skills_runtime.history import History
from agent_skills_runtime.host import Host
from agent_skills_runtime.route import Route
from agent_skills_runtime.stats import SkillStats

_logger = logging.getLogger("agent_skills")


def observe(next_handler: Handler, route: Route, host: Host) -> Handler:
    key = route.name, route.info.version
    history = host.histories.setdefault(key, History(host.stats.setdefault(key, SkillStats(route.info.package))))
    record, package = history.record, route.package

    async def handle(call: Call) -> Any:
        start, ending = monotonic(), "cancelled"
        traced = None
        if call.traceparent is not None:
            if not trace_id(call.traceparent):  # The standard says to ignore it.
                call.traceparent = None
            traced = current_call.set(call)
        package.active += 1
        try:
            data = await next_handler(call)
            ending = "success"
            return data
        except DeprecationWarning:  # The caller turned warnings into errors, and wants to see this one.
            raise
        except SkillError as error:
            ending, error.call_id = error.kind.value, call.id
            history.failed(call, error)
            raise
        except Exception as cause:
            failure = translate(cause, call, {}, str)
            ending, failure.call_id = failure.kind.value, call.id
            history.failed(call, failure)
            raise failure from cause
        finally:
            package.active -= 1
            seconds = monotonic() - start
            record(call.caller, ending, seconds)
            # Many programs log at INFO, and a line costs more than the whole call.
            level = logging.DEBUG if ending == "success" else logging.INFO
            if _logger.isEnabledFor(level):
                fields = {**log_fields(call), "status": ending, "seconds": seconds}
                _logger.log(level, "%s: %s in %.1f ms", call.skill, ending, seconds * 1e3, extra=fields)
            if traced:
                current_call.reset(traced)

    return handle
