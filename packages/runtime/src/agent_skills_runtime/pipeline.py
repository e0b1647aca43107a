"""The order of the call path. It is composed once for each skill, and a stage that is not configured adds nothing."""

from agent_skills_core.call import Handler

from agent_skills_runtime.host import Host
from agent_skills_runtime.route import Route
from agent_skills_runtime.routing.dispatch import dispatch
from agent_skills_runtime.routing.table import ContractRoute
from agent_skills_runtime.stages.approval import approval, approval_holds
from agent_skills_runtime.stages.attempt import attempt, inspector
from agent_skills_runtime.stages.breaker import breaker
from agent_skills_runtime.stages.cache import cache
from agent_skills_runtime.stages.concurrency import concurrency_limit
from agent_skills_runtime.stages.deprecation import deprecation
from agent_skills_runtime.stages.idempotency import idempotency
from agent_skills_runtime.stages.middleware import middleware
from agent_skills_runtime.stages.observe import observe
from agent_skills_runtime.stages.rate import rate_limit, shared_rate_limit
from agent_skills_runtime.stages.retry import retry
from agent_skills_runtime.stages.sharing import fetch_files, share_files


def compose(route: Route, host: Host) -> Handler:
    """Read from the bottom up for the order in which a call meets the stages."""
    if isinstance(route, ContractRoute):
        return dispatch(route, host, compose)
    handler = attempt(route.package.executor.handler(route.info.spec), route, host)
    inspect = inspector(handler, route)
    handler = approval_holds(handler, route, inspect)  # A file may change while the call waits for its turn.
    handler = shared_rate_limit(handler, route, host)
    handler = rate_limit(handler, route)
    handler = concurrency_limit(handler, route)
    handler = breaker(handler, route)
    handler = retry(handler, route)
    handler = share_files(handler, route, host)
    handler = cache(handler, route)
    handler = idempotency(handler, route, host, inspect)
    handler = approval_holds(handler, route, inspect)
    handler = middleware(handler, host)
    handler = approval(handler, route, host, inspect)
    handler = fetch_files(handler, route, host)
    handler = deprecation(handler, route)
    handler = observe(handler, route, host)
    return host.telemetry.stage(handler, route) if host.telemetry else handler
