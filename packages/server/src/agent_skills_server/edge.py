"""What every HTTP request meets first: the checks of Host, Origin and credentials."""

from collections.abc import Iterable

from agent_skills_core import ErrorKind, SkillError
from agent_skills_runtime import Outcome
from agent_skills_runtime.state.database import StoreError
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from agent_skills_server.access.denial import DeniedError
from agent_skills_server.access.policy import Policy
from agent_skills_server.access.sessions import PREFIX, Sessions
from agent_skills_server.access.tokens import token_hash
from agent_skills_server.gateway import Gateway

METADATA = "/.well-known/oauth-protected-resource"
NO_STATE = "the server cannot use its state, where sessions are kept. Try again shortly."


class Edge:
    """ASGI middleware that sets `scope["principal"]`.

    The paths in `public`, and those under `folders`, need no token. They get `scope["policy"]` in its place, and may
    raise `DeniedError`.
    """

    def __init__(self, app: ASGIApp, gateway: Gateway, public: Iterable[str] = (), folders: Iterable[str] = ()) -> None:
        self._app = app
        self._gateway = gateway
        self._public = frozenset(public)
        self._folders = tuple(folders)
        self._policy = Policy(gateway.runtime.config, gateway.config)
        self._cross_origin = CORSMiddleware(
            self._admit,
            allow_origin_regex=".*",  # Only listed origins are sent this way.
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["WWW-Authenticate", "Retry-After", "Mcp-Session-Id", "Content-Disposition"],
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass the request on, or answer it with a refusal."""
        if scope["type"] != "http":
            if scope["type"] == "lifespan":
                await self._live(scope, receive, send)
            else:
                await send({"type": "websocket.close"})
            return None
        policy = self._policy
        if policy.source is not self._gateway.runtime.config:
            policy = self._policy = Policy(self._gateway.runtime.config, self._gateway.config, policy)
        headers = dict(scope["headers"])
        if not policy.allows_host(host := headers.get(b"host", b"")):
            message = "this Host is not allowed. Add it to hosts under [server] in skills.toml."
            return await self._refuse(DeniedError(403, "bad_host", message), scope, receive, send)
        if b"origin" in headers:
            origin = headers[b"origin"].decode("latin-1").lower()
            if policy.lists_origin(origin):
                return await self._cross_origin(scope, receive, send)
            if not policy.is_own_origin(origin, host.decode().lower()):
                message = "this Origin is not allowed. Add it to origins under [server] in skills.toml."
                return await self._refuse(DeniedError(403, "bad_origin", message), scope, receive, send)
        return await self._admit(scope, receive, send, headers)

    async def _admit(
        self, scope: Scope, receive: Receive, send: Send, headers: dict[bytes, bytes] | None = None
    ) -> None:
        path, policy = scope["path"], self._policy
        if path in self._public or path.startswith(self._folders):
            scope["policy"] = policy
            try:
                return await self._app(scope, receive, send)
            except DeniedError as denial:
                return await self._refuse(denial, scope, receive, send)
        if path.startswith("/.well-known/"):
            return await self._metadata(scope)(scope, receive, send)
        try:
            if not (token := bearer(headers or dict(scope["headers"]))):
                raise DeniedError(401, "no_token", "send a token in the header `Authorization: Bearer TOKEN`")
            if token.startswith(PREFIX) and token_hash(token) not in policy.holders:
                principal = await Sessions(self._gateway.runtime.notes, policy).identify(token)
            else:
                principal = await policy.identify(token)
        except StoreError:
            return await self._refuse(DeniedError(503, "unavailable", NO_STATE), scope, receive, send)
        except DeniedError as denial:
            return await self._refuse(denial, scope, receive, send)
        scope["principal"] = principal
        return await self._app(scope, receive, send)

    async def _live(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def close_first(message: Message) -> None:
            if message["type"].startswith("lifespan.shutdown"):
                self._gateway.close()
            await send(message)

        await self._app(scope, receive, close_first)

    def _base(self, scope: Scope) -> str:
        url = self._policy.server.url
        return url.rstrip("/") if url else f"{scope['scheme']}://{dict(scope['headers'])[b'host'].decode()}"

    def _metadata(self, scope: Scope) -> JSONResponse:
        """RFC 9728: the path after the well-known one is the resource's own."""
        oidc = self._policy.server.oidc
        if oidc is None or scope["path"] not in (METADATA, f"{METADATA}/mcp"):
            return error_response(404, ErrorKind.NOT_FOUND, "there is no such metadata")
        document = {
            "resource": self._base(scope) + scope["path"].removeprefix(METADATA),
            "authorization_servers": [oidc.issuer],
            "bearer_methods_supported": ["header"],
        }
        return JSONResponse(document | ({"scopes_supported": oidc.scopes} if oidc.scopes else {}))

    def _challenge(self, denial: DeniedError, scope: Scope) -> str:
        fields = {"realm": "skills"} if denial.reason == "no_token" else {"error": denial.reason}
        if oidc := self._policy.server.oidc:
            resource = "/mcp" if scope["path"].rstrip("/") == "/mcp" else ""
            fields |= {"resource_metadata": self._base(scope) + METADATA + resource, "scope": " ".join(oidc.scopes)}
        return "Bearer " + ", ".join(f'{key}="{value}"' for key, value in fields.items() if value)

    async def _refuse(self, denial: DeniedError, scope: Scope, receive: Receive, send: Send) -> None:
        address = (scope.get("client") or [None])[0]
        self._gateway.audit.record(denial.caller, "authenticate", denial.reason, address=address)
        if denial.status == 503:
            response = error_response(503, ErrorKind.UNAVAILABLE, str(denial), retry_after=5)
        else:
            response = error_response(denial.status, ErrorKind.FORBIDDEN, str(denial))
        if denial.status == 401 or denial.reason == "insufficient_scope":
            response.headers["www-authenticate"] = self._challenge(denial, scope)
        await response(scope, receive, send)


def bearer(headers: dict[bytes, bytes]) -> bytes:
    """The token that a request carries, or nothing."""
    scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
    return token.strip() if scheme.lower() == b"bearer" else b""


def error_response(status: int, kind: ErrorKind, message: str, retry_after: int | None = None) -> JSONResponse:
    """A refusal in the envelope of a call."""
    outcome = Outcome.failure("", SkillError(kind, message, retry_after, applied=False))
    return JSONResponse(outcome.to_json(), status, {"retry-after": str(retry_after)} if retry_after else None)
