"""`POST /v1/slash`."""

from agent_skills_runtime.slash.reading import SlashCall, read_line
from starlette.types import Receive, Scope, Send

from agent_skills_server.body import BodyError, parse_json, read_body, too_large
from agent_skills_server.gateway import Gateway
from agent_skills_server.rest.calls import Calls
from agent_skills_server.rest.options import read_options
from agent_skills_server.rest.replies import send_outcome


class Slash:
    """Reads a line of chat, and hands its call to the route of all calls."""

    def __init__(self, gateway: Gateway, calls: Calls) -> None:
        self._gateway = gateway
        self._calls = calls

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer one line. Raises `BodyError` or `SkillError`."""
        gateway, principal, options = self._gateway, scope["principal"], read_options(scope)
        body = await read_body(scope, receive, gateway.config.max_body)
        match parse_json(body):
            case {"text": str(line), **others} if not others:
                read = read_line(gateway.runtime, line, principal.sees)
            case _:
                raise BodyError(400, 'the body must be like {"text": "/help"}, with no other field')
        if not isinstance(read, SlashCall):
            await gateway.throttle(principal)
            if read.error is not None:
                gateway.audit.record(principal.name, "call", str(read.error.kind), via="rest", skill=read.skill)
            return await send_outcome(send, read)
        if len(body) > (limit := gateway.body_limit(read.skill)):
            raise too_large(limit)
        return await self._calls.answer(read.skill, read.arguments, options, scope, receive, send, read.finish)
