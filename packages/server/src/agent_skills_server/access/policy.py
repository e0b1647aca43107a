"""Whom one version of the config lets in, and from where."""

from functools import lru_cache
from ipaddress import ip_address
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from agent_skills_runtime import Config

from agent_skills_server.access.denial import DeniedError
from agent_skills_server.access.principal import Principal, matcher
from agent_skills_server.access.tokens import token_hash, token_holders
from agent_skills_server.config import ServerConfig

if TYPE_CHECKING:
    from agent_skills_server.access.oidc import JwtCallers


class Policy:
    """Made anew on each reload."""

    def __init__(self, source: Config, server: ServerConfig, earlier: "Policy | None" = None) -> None:
        self.source = source
        self.server = server
        self.holders = token_holders(source, server)
        self.allows_host = lru_cache(64)(self._allows_host)
        self.lists_origin = matcher(origin.replace("[", "[[]") for origin in server.origins)
        public = urlsplit(server.url or "")
        self._own_origin = f"{public.scheme}://{public.netloc}".lower()
        self._names = matcher(("localhost", public.hostname or "localhost", *server.hosts))
        self.jwts: JwtCallers | None = None
        if server.oidc:
            from agent_skills_server.access import oidc  # Cryptography is slow to import.

            self.jwts = oidc.JwtCallers(server.oidc, server.rate_limit, earlier.jwts if earlier else None)

    async def identify(self, token: bytes) -> Principal:
        """The holder of a token or JWT. Raises `DeniedError`."""
        # The lookup's timing can tell only of a hash, which leads to no token.
        if principal := self.holders.get(digest := token_hash(token)):
            return principal
        if self.jwts is None:
            raise DeniedError(401, "invalid_token", "the token is not known. Ask an admin for one.")
        return await self.jwts.identify(token, digest)

    def is_own_origin(self, origin: str, host: str) -> bool:
        """Whether the request comes from one of this server's pages."""
        return origin in (f"http://{host}", f"https://{host}", self._own_origin)

    def _allows_host(self, host: bytes) -> bool:
        """DNS rebinding needs a name, so any IP address is safe."""
        try:
            parts = urlsplit(f"//{host.decode('ascii')}")
            _ = parts.port
            if host.translate(None, b".-_:[]").isalnum() and parts.hostname:
                return bool(self._names(parts.hostname) or ip_address(parts.hostname))
        except ValueError:
            pass
        return False
