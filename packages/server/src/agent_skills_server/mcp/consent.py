"""Approval as a question to the client's user.

The call stops at the question and starts again with the answer, so a person's time is not the skill's.
"""

import asyncio
import json
import re
from typing import Any

from agent_skills_core import ErrorKind, SkillError
from agent_skills_runtime import ApprovalRequest
from mcp_types import INVALID_PARAMS, MISSING_REQUIRED_CLIENT_CAPABILITY, CallToolRequestParams

from agent_skills_server.approvals import LIFETIME, Approvals
from agent_skills_server.mcp.exchange import Exchange

_QUESTION = "approval"
_FORM = {
    "type": "object",
    "properties": {"approve": {"type": "boolean", "title": "Run it", "default": False}},
    "required": ["approve"],
}
# Controls and marks that would hide or reorder what the user reads.
_MISLEADING = re.compile("[\x7f-\x9f\u200b-\u200f\u2028-\u202e\u2066-\u2069]")


class Consent:
    """The approval of one call."""

    def __init__(self, approvals: Approvals, exchange: Exchange, params: CallToolRequestParams, key: Any) -> None:
        self._approvals = approvals
        self._exchange = exchange
        self._key = key if isinstance(key, str) else None
        self._token = params.request_state
        answer = (params.input_responses or {}).get(_QUESTION)
        self._answer: dict[str, Any] | None = None if answer is None else answer.model_dump()
        self.question: dict[str, Any] | None = None
        """Set when the call has stopped to ask."""
        self.refusal: tuple[int, dict[str, Any]] | None = None
        """The code and data of the protocol error that the stateless revisions prescribe for this failure."""

    async def approve(self, request: ApprovalRequest) -> bool:
        """The runtime's approver."""
        if self._token is not None and self._answer is not None:
            yes = is_yes(self._answer)
            if not await self._approvals.redeem(self._token, request, self._key if yes else None):
                self.refusal = INVALID_PARAMS, {}
                raise _required(request, "this approval was used, has expired or is for another call. Call it afresh.")
            return yes
        if not self._exchange.can_ask:
            self.refusal = MISSING_REQUIRED_CLIENT_CAPABILITY, {"requiredCapabilities": {"elicitation": {"form": {}}}}
            raise _required(request, "it needs approval, and this client cannot ask its user (MCP elicitation).")
        self._token = await self._approvals.issue(request)
        self.question = approval_question(request.skill, request.arguments)
        raise _required(request, "nobody has approved it.")

    def input_required(self) -> dict[str, Any]:
        """The question as a result, which the client answers by repeating the call."""
        request = {"method": "elicitation/create", "params": {"mode": "form", **(self.question or {})}}
        return {"resultType": "input_required", "inputRequests": {_QUESTION: request}, "requestState": self._token}

    async def ask(self) -> bool:
        """Send the question as a request, as the handshake revisions do. Says whether an answer came."""
        question, self.question = self.question, None
        try:
            async with asyncio.timeout(LIFETIME):
                self._answer = await self._exchange.send_raw_request("elicitation/create", question)
        except TimeoutError:
            return False
        return bool(self._answer)


def approval_question(skill: str, arguments: Any) -> dict[str, Any]:
    """The message and the form."""
    return {"message": f"Run {skill} with these arguments?\n{shown(arguments)}", "requestedSchema": _FORM}


def shown(arguments: Any) -> str:
    """Arguments as the user reads them."""
    return _MISLEADING.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(arguments, indent=2, ensure_ascii=False))


def is_yes(answer: dict[str, Any]) -> bool:
    """Whether the user ticked the form's box and sent it."""
    content = answer.get("content")
    return answer.get("action") == "accept" and isinstance(content, dict) and content.get("approve") is True


def _required(request: ApprovalRequest, reason: str) -> SkillError:
    return SkillError(ErrorKind.APPROVAL_REQUIRED, f"{request.skill}: {reason}", applied=False)
