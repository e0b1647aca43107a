"""The way to the server package's checks and roll-outs."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from skctl.exits import CommandError, Exit

CONFIG = Path("skills.toml")


@contextmanager
def server_package() -> Iterator[None]:
    """Import agent-skills-server inside this, and a bad config ends the command."""
    if find_spec("agent_skills_server") is None:
        message = "this command needs agent-skills-server. Install the extra skctl[server] from where skctl came from."
        raise CommandError(message, "misconfigured", Exit.BAD_INPUT)
    from agent_skills_runtime import ConfigError

    try:
        yield
    except ConfigError as error:
        raise CommandError(str(error), "misconfigured", Exit.BAD_INPUT) from error
