"""With a shared database: brings a call's files to this machine, and gives its result's files to the others."""

import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, cast

from agent_skills_core import ErrorKind
from agent_skills_core.call import Call, Handler

from agent_skills_runtime.executors.files import has_files
from agent_skills_runtime.host import Host, LocalError, refusal
from agent_skills_runtime.route import Route
from agent_skills_runtime.state.database import StoreError
from agent_skills_runtime.state.files import Files, refs_in
from agent_skills_runtime.watchdog import until_deadline

Mover = Callable[[Call, Any], Awaitable[None]]
_logger = logging.getLogger("agent_skills")


def fetch_files(next_handler: Handler, route: Route, host: Host) -> Handler:
    if not host.database.shared:
        return next_handler
    next_handler = _on_results(next_handler, route, _fetch)  # A repeat's result may come from another machine.
    if not has_files(route.info.spec.input_schema):
        return next_handler

    async def handle(call: Call) -> Any:
        try:
            async with until_deadline(call):
                await _fetch(call, call.arguments)
        except (StoreError, OSError) as error:
            message = f"not run, because its files could not be fetched: {error}".removesuffix(": ")
            if call.idempotency_key is not None:  # The key may belong to a write that did happen.
                raise LocalError(ErrorKind.UNAVAILABLE, f"{call.skill}: {message}") from error
            raise refusal(call, ErrorKind.UNAVAILABLE, message) from error
        return await next_handler(call)

    return handle


def share_files(next_handler: Handler, route: Route, host: Host) -> Handler:
    return _on_results(next_handler, route, _share) if host.database.shared else next_handler


def _on_results(next_handler: Handler, route: Route, move: Mover) -> Handler:
    if not has_files(route.info.spec.output_schema):
        return next_handler

    async def moved(call: Call, data: Any) -> Any:
        try:
            await move(call, data)
        except (StoreError, OSError) as error:  # The call succeeded, and must not look as if it had failed.
            fields = {"call_id": call.id, "skill": call.skill}
            _logger.error("%s: a file of the result is not on every machine: %s", call.skill, error, extra=fields)
        return data

    async def handle(call: Call) -> Any:
        if (deliver := call.on_item) is not None:

            async def on_item(item: Any) -> None:
                await deliver(await moved(call, item))

            call.on_item = on_item
        try:
            return await moved(call, await next_handler(call))
        finally:
            call.on_item = deliver

    return handle


async def _fetch(call: Call, value: Any) -> None:
    for ref in refs_in(value):
        with suppress(ValueError):  # Validation names the field.
            await cast(Files, call.files).fetch(ref, call.caller)


async def _share(call: Call, value: Any) -> None:
    await cast(Files, call.files).share_all(value, call.caller)
