"""`skctl token`."""

from skctl.console import Console
from skctl.exits import CommandError, Exit
from skctl.options import Parser


def main(parser: Parser, argv: list[str], console: Console) -> int:
    """Make a token for one caller, or replace the one that it has."""
    parser.add_argument("name", metavar="NAME", help="The NAME of [server.caller.NAME].")
    parser.add_argument("--role", help="admin, developer (the default) or viewer.")
    parser.add_argument("--skill", dest="skills", action="append", metavar="PATTERN", help="Grant skills. Repeatable.")
    parser.add_argument("--package", dest="packages", action="append", metavar="NAME", help="Own this. Repeatable.")
    parser.add_argument("--rate-limit", metavar="RATE", help="Such as 100/minute.")
    parser.add_argument("--write", action="store_true", help="Put the lines in the config, instead of printing them.")
    parser.add_json("the token and its lines")
    options = parser.read(argv)
    from agent_skills_runtime import ConfigError

    try:
        from agent_skills_server.access.enrolling import enrol
    except ModuleNotFoundError as error:
        message = "this command needs agent-skills-server. Install the extra skctl[server] from where skctl came from."
        raise CommandError(message, "misconfigured", Exit.BAD_INPUT) from error

    grant = {key: value for key in ("role", "rate_limit") if (value := getattr(options, key)) is not None}
    for key in ("skills", "packages"):
        if given := getattr(options, key):
            grant[key] = " ".join(given).replace(",", " ").split()
    try:
        token, lines = enrol(options.name, grant, options.config, write=options.write)
    except ConfigError as error:
        raise CommandError(str(error), "misconfigured", Exit.BAD_INPUT) from error
    if options.json:
        console.json({"name": options.name, "token": token, "config": lines, "written": options.write})
    else:
        console.print(token)
        step = "Reload the server to admit it." if options.write else f"Add this to skills.toml, and reload:\n\n{lines}"
        console.say(f"The token is shown only this once. {step}".rstrip())
    if not {"skills", "packages", "role"} & set(lines.split()):
        console.say(f"{options.name} is granted nothing yet: give --skill PATTERN or --package NAME.")
    return Exit.SUCCESS
