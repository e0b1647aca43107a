"""`skctl install`."""

from dataclasses import asdict

from skctl.console import Console
from skctl.exits import CommandError, Exit
from skctl.options import Parser


def main(parser: Parser, argv: list[str], console: Console) -> int:
    """Install one package, or delete the environments that are not in use."""
    parser.add_argument("what", nargs="?", metavar="REQUIREMENT|WHEEL", help="Such as agent-skill-pdf==1.4.0.")
    parser.add_argument("--name", help="The NAME of [package.NAME]. By default, the package's entry point name.")
    parser.add_argument("--prune", action="store_true", help="Delete the environments that the config does not use.")
    parser.add_json("the result")
    options = parser.read(argv)
    if options.prune == bool(options.what):
        parser.error("give a requirement or a wheel, or else --prune")
    from agent_skills_runtime import ConfigError
    from agent_skills_runtime.environments.installing import install, prune

    from skctl.permission_view import permissions_text

    try:
        if options.prune:
            removed = prune(options.config)
            report = {"removed": removed}
            lines = [f"Deleted {name}" for name in removed] or ["Nothing to delete."]
        else:
            done = install(options.what, options.config, options.name)
            report = asdict(done)
            lines = [f"Installed {done.distribution} {done.version} as {done.name}: {', '.join(done.skills)}"]
            if done.previous not in (None, done.install):
                lines.append(f"It replaces {done.previous}")
            if done.breaks:
                lines += ["That breaks its callers:", *(f"  {line}" for line in done.breaks)]
                lines.append(f"To undo it, install {done.previous} again. Two majors can run under different --name.")
            if done.needs:
                lines.append(f"Before it can run: {done.needs}")
            if done.permissions:
                lines.append(permissions_text(done.permissions))
    except ConfigError as error:
        raise CommandError(str(error), "misconfigured", Exit.BAD_INPUT) from error
    if options.json:
        console.json(report)
    else:
        console.print("\n".join(lines))
    return Exit.SUCCESS
