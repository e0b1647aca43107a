"""A browser's stand-ins for a token: the code in a sign-in link, and the session that it keeps.

A session travels in `Authorization`. A cookie would also go to every other port of the same host.
"""

import secrets
import time
from base64 import urlsafe_b64encode
from hashlib import sha256
from typing import TYPE_CHECKING

from agent_skills_runtime import Config
from agent_skills_runtime.notes import Notes

from agent_skills_server.access.denial import DeniedError
from agent_skills_server.access.policy import Policy
from agent_skills_server.access.principal import Principal
from agent_skills_server.access.tokens import first_admin_hash, token_hash

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

PREFIX = b"sks_"
LIFETIME = 12 * 3600.0
CODE_LIFETIME = 300.0


class Invitation:
    """One sign-in as the first admin. Make it before forking, so that every worker knows it."""

    def __init__(self) -> None:
        self.code = secrets.token_urlsafe(24)
        self.expires = time.time() + CODE_LIFETIME

    def link(self, url: str, config: Config) -> str:
        """The catalog of the server at `url`. It has no code if there is no first admin to sign in as."""
        url = url.replace("//0.0.0.0:", "//127.0.0.1:").replace("//[::]:", "//[::1]:")
        return f"{url}/#code={self.code}" if first_admin_hash(config) else f"{url}/"


class Sessions:
    """A session has the rights that its token has now. Methods raise `DeniedError` or `StoreError`."""

    def __init__(self, notes: Notes, policy: Policy) -> None:
        self._notes = notes
        self._policy = policy

    async def from_code(self, code: str, invitation: Invitation | None) -> tuple[bytes, Principal]:
        """Spend a link's code on a new session."""
        digest = token_hash(code.encode())
        admin = first_admin_hash(self._policy.source)
        if not (
            invitation
            and digest == token_hash(invitation.code.encode())
            and time.time() < invitation.expires
            and admin in self._policy.holders
            and await self._notes.add(f"code:{digest}", "spent", 2 * CODE_LIFETIME)
        ):
            raise DeniedError(401, "invalid_token", "this link has been used or has expired. Sign in with a token.")
        session = _new_session()
        await self._notes.add(_key(session), f"hash:{admin}", LIFETIME)
        return session, self._policy.holders[admin]

    async def from_token(self, token: bytes) -> tuple[bytes, Principal]:
        """A new session. A JWT must be checked again later, so it is kept, under a key that only the browser has."""
        principal, session, digest = await self._policy.identify(token), _new_session(), token_hash(token)
        held = f"hash:{digest}" if digest in self._policy.holders else f"jwt:{_cipher(session).encrypt(token).decode()}"
        await self._notes.add(_key(session), held, LIFETIME)
        return session, principal

    async def identify(self, session: bytes) -> Principal:
        """Whose session it is."""
        kind, _, held = (await self._notes.get(_key(session)) or "").partition(":")
        if kind == "jwt":
            return await self._policy.identify(_cipher(session).decrypt(held))
        if kind != "hash" or held not in self._policy.holders:
            raise DeniedError(401, "invalid_token", "the session has ended. Sign in again.")
        return self._policy.holders[held]

    async def end(self, session: bytes) -> None:
        """Sign out, in every process."""
        await self._notes.take(_key(session))


def _new_session() -> bytes:
    return PREFIX + secrets.token_urlsafe(32).encode()


def _key(session: bytes) -> str:
    return f"session:{token_hash(session)}"


def _cipher(session: bytes) -> "Fernet":
    from cryptography.fernet import Fernet

    return Fernet(urlsafe_b64encode(sha256(b"seal:" + session).digest()))
