"""The way to agent-skills-devkit, which only authors install."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from skctl.exits import CommandError, Exit
from skctl.options import Parser


@contextmanager
def devkit() -> Iterator[None]:
    """Import the devkit inside this, and its errors end the command."""
    if find_spec("agent_skills_devkit") is None:
        advice = "Install it (the extra skctl[devkit]) from the checkout, git URL or wheels that skctl came from."
        raise CommandError(f"this command needs agent-skills-devkit. {advice}", "misconfigured", Exit.BAD_INPUT)
    from agent_skills_devkit.project import DevkitError

    try:
        yield
    except DevkitError as error:
        raise CommandError(str(error)) from error


def add_paths(parser: Parser) -> None:
    """Take the packages to work on."""
    text = "A package or a workspace. By default, the working folder."
    parser.add_argument("paths", nargs="*", type=Path, default=[Path()], metavar="PATH", help=text)
