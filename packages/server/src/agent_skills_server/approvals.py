"""Tokens that stand for one yes to one exact call, in every process of a server."""

import hashlib
import json
import secrets

from agent_skills_core import ErrorKind, SkillError
from agent_skills_runtime import ApprovalRequest, Runtime
from agent_skills_runtime.state.database import StoreError

LIFETIME = 900.0
"""Seconds that a person has to answer."""


class Approvals:
    """A token is random, and only its hash with the caller, skill, version and arguments is stored.

    Both methods raise `SkillError` if the state database fails.
    """

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    async def issue(self, request: ApprovalRequest) -> str:
        """A token for this call and no other."""
        token = secrets.token_hex(24)
        try:
            await self._runtime.notes.add(_note(token, request), "issued", LIFETIME)
        except StoreError as error:
            raise _unavailable(request) from error
        return token

    async def redeem(self, token: str, request: ApprovalRequest, idempotency_key: str | None = None) -> bool:
        """Spend the token, and say whether it was good for this call. One shown with another call is not spent.

        A repeat under the idempotency key that it was spent with passes too, since the key keeps it from running twice.
        """
        notes, spent = self._runtime.notes, _note(token, request, idempotency_key)
        try:
            if await notes.take(_note(token, request)) is None:
                return idempotency_key is not None and await notes.get(spent) is not None
            if idempotency_key is not None:
                await notes.add(spent, "spent", LIFETIME)
        except StoreError as error:
            raise _unavailable(request) from error
        return True


def _note(token: str, request: ApprovalRequest, key: str | None = None) -> str:
    parts = [token, request.caller, request.skill, request.version, request.digest, key]
    return f"approval:{hashlib.sha256(json.dumps(parts).encode()).hexdigest()}"


def _unavailable(request: ApprovalRequest) -> SkillError:
    message = f"{request.skill}: not run, because its approval could not be recorded"
    return SkillError(ErrorKind.UNAVAILABLE, message, applied=False)
