"""Turns a JWT into a caller."""

import time
from contextlib import suppress
from typing import Any

import jwt
from agent_skills_runtime.config import Rate

from agent_skills_server.access.denial import DeniedError
from agent_skills_server.access.issuer import Issuer, IssuerDownError
from agent_skills_server.access.principal import Principal
from agent_skills_server.config import OidcConfig

_KEY_TYPES = {
    **{f"{family}{bits}": "RSA" for family in ("RS", "PS") for bits in (256, 384, 512)},
    **{f"ES{bits}": "EC" for bits in (256, 384, 512)},
    "EdDSA": "OKP",
}
"""By algorithm. Only public-key ones: with `none` or HMAC, anyone who knows the issuer's key could sign."""
_LEEWAY = 30
_REMEMBERED = 4096
_RECHECK = 60


class JwtCallers:
    """A signature costs more to check than a whole call, so a good token is remembered for a minute."""

    def __init__(self, config: OidcConfig, default_rate: Rate | None, earlier: "JwtCallers | None") -> None:
        self._config = config
        self._default_rate = default_rate
        self._known: dict[str, tuple[Principal, float]] = {}
        self.issuer: Issuer = (
            earlier.issuer if earlier and earlier.issuer.url == config.issuer else Issuer(config.issuer)
        )

    async def identify(self, token: bytes, digest: str) -> Principal:
        """The holder of `token`, whose hash is `digest`. Raises `DeniedError`."""
        if (known := self._known.get(digest)) and time.time() < known[1]:
            return known[0]
        try:
            claims = await self._verify(token)
        except IssuerDownError:
            raise DeniedError(503, "issuer_down", "the token's issuer cannot be reached. Try again shortly.") from None
        except (jwt.PyJWTError, ValueError, TypeError, RecursionError) as error:
            raise DeniedError(401, "invalid_token", f"the token {_fault(error)}") from None
        # No token caller's name has a colon, and one issuer's subject is not another's.
        name, groups = f"{self._config.issuer}#{claims['sub']}", _groups(claims, self._config.claim)
        grants = [grant for group, grant in self._config.group.items() if group == "*" or group in groups]
        if not grants:
            message = f'nothing is granted to the values of your token\'s "{self._config.claim}" claim. Ask an admin.'
            raise DeniedError(403, "insufficient_scope", message, name)
        principal = Principal(name, grants, self._default_rate)
        if len(self._known) >= _REMEMBERED:
            del self._known[next(iter(self._known))]
        self._known[digest] = principal, min(int(claims["exp"]), time.time() + _RECHECK)
        return principal

    async def _verify(self, token: bytes) -> dict[str, Any]:
        header = jwt.get_unverified_header(token)
        if (algorithm := header.get("alg", "")) not in _KEY_TYPES:
            raise jwt.InvalidAlgorithmError
        for key in await self.issuer.keys(header.get("kid")):
            if key["kty"] != _KEY_TYPES[algorithm] or key.get("alg", algorithm) != algorithm:
                continue
            with suppress(jwt.InvalidSignatureError):  # A token that names no key may be by any of them.
                claims = jwt.decode(
                    token,
                    jwt.PyJWK(key, algorithm),
                    [algorithm],
                    options={"require": ["exp", "iss", "aud", "sub"]},
                    audience=self._config.audience,
                    issuer=self._config.issuer,
                    leeway=_LEEWAY,
                )
                if not claims["sub"] or not claims["sub"].isprintable():
                    raise jwt.MissingRequiredClaimError("sub")
                return claims
        raise jwt.InvalidSignatureError


def _groups(claims: dict[str, Any], claim: str) -> list[Any]:
    value: Any = claims
    for part in [claim] if claim in claims else claim.split("."):
        value = value.get(part) if isinstance(value, dict) else None
    if isinstance(value, str):
        return value.split() if claim in ("scope", "scp") else [value]
    return value if isinstance(value, list) else []


def _fault(error: Exception) -> str:
    match error:
        case jwt.ExpiredSignatureError():
            return "has expired"
        case jwt.ImmatureSignatureError():
            return "is not valid yet"
        case jwt.InvalidAudienceError():
            return "is for another audience"
        case jwt.InvalidIssuerError():
            return "is from another issuer"
        case jwt.MissingRequiredClaimError():
            return f'has no "{error.claim}" claim'
        case jwt.InvalidSignatureError() | jwt.InvalidAlgorithmError():
            return "is not signed by one of the issuer's keys"
    return "is not known, and is not a valid JWT"
