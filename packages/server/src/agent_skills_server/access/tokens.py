"""Bearer tokens. They are long and random, so a fast hash is all that storing them needs."""

import os
import secrets
from hashlib import sha256
from pathlib import Path

from agent_skills_runtime import Config, ConfigError

from agent_skills_server.access.principal import Principal
from agent_skills_server.config import FIRST_ADMIN, Grant, ServerConfig

VARIABLE = "SKCTL_TOKEN"


def new_token() -> tuple[str, str]:
    """A fresh token and its hash."""
    token = f"skt_{secrets.token_urlsafe(32)}"
    return token, token_hash(token.encode())


def token_hash(token: bytes) -> str:
    """What is stored in a token's place."""
    return sha256(token).hexdigest()


def first_token_file(config: Config) -> Path:
    """Where the hash of a token made by `ensure_token` is."""
    return config.state / "admin-token.sha256"


def ensure_token(config: Config) -> str | None:
    """Make an admin token if nobody could get in otherwise, and return it this once. Raises `ConfigError`."""
    server, file = ServerConfig.of(config), first_token_file(config)
    if token_holders(config, server) or server.oidc:
        return None
    token, digest = new_token()
    try:
        config.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.touch(0o600)
        file.write_text(digest + "\n", "ascii")
    except OSError as error:
        raise ConfigError(f"{file}: {error.strerror}. Make the state folder writable, or set {VARIABLE}.") from None
    return token


def token_holders(config: Config, server: ServerConfig) -> dict[str, Principal]:
    """Every caller that has a token, by the token's hash. Raises `ConfigError`."""
    holders = {c.token_sha256: Principal(name, [c], server.rate_limit) for name, c in server.caller.items()}
    if digest := first_admin_hash(config):
        if digest in holders:
            raise ConfigError(f"{VARIABLE} is the admin's token, but it is {holders[digest].name}'s too. Change one.")
        holders[digest] = Principal(FIRST_ADMIN, [Grant(role="admin")], server.rate_limit)
    return holders


def first_admin_hash(config: Config) -> str:
    """The hash of the built-in admin's token, or "" if there is none. Raises `ConfigError`."""
    if given := os.environ.get(VARIABLE, "").strip():
        return token_hash(os.fsencode(given))
    file = first_token_file(config)
    try:
        return file.read_text("latin-1").strip()
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except OSError as error:
        raise ConfigError(f"{file}: {error.strerror}") from None
