"""Makes a caller's token, and its lines in `skills.toml`."""

import copy
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit
from agent_skills_runtime import Config, ConfigError
from agent_skills_runtime.config import FILE_NAME
from agent_skills_runtime.environments.editing import save, with_keys

from agent_skills_server.access.tokens import new_token
from agent_skills_server.config import ServerConfig


def enrol(name: str, grant: Mapping[str, Any], path: Path | None, *, write: bool) -> tuple[str, str]:
    """A new token and the table that admits it. A caller that exists keeps what `grant` does not mention."""
    file = (path or Path(FILE_NAME)).absolute()
    config = Config.load(file) if file.exists() else Config.parse({}, file)
    ServerConfig.of(config)
    token, digest = new_token()
    keys = {"token_sha256": digest, **grant}
    server = copy.deepcopy(config.server)
    table = server.setdefault("caller", {}).setdefault(name, {})
    table.update(keys)
    ServerConfig.of(Config.parse({"server": server}, file))
    if write:
        try:
            text = file.read_bytes().decode() if file.exists() else ""
            save(file, with_keys(text, ("server", "caller", name), keys))
        except OSError as error:
            raise ConfigError(f"{file}: {error.strerror}") from None
    return token, tomlkit.dumps({"server": {"caller": {name: table}}})
