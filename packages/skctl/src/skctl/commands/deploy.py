"""`skctl deploy`."""

from dataclasses import asdict

from skctl.console import Console
from skctl.exits import Exit, exit_for
from skctl.options import Parser, seconds
from skctl.rollout import CONFIG, server_package


def main(parser: Parser, argv: list[str], console: Console) -> int:
    """Roll the config out, and say what became of each server."""
    parser.add_argument("--env", required=True, metavar="NAME", help="The NAME of [deploy.NAME].")
    parser.add_argument("--timeout", type=seconds, default=120.0, metavar="SECONDS", help="For each wait on a server.")
    parser.add_json("what became of each server")
    options, steps = parser.read(argv), []
    with server_package():
        from agent_skills_server.rollout.checking import check_config
        from agent_skills_server.rollout.client import deploy
        from agent_skills_server.rollout.environments import environment

        config = check_config(options.config or CONFIG)
        for step in deploy(config, environment(config, options.env), options.timeout):
            steps.append(step)
            if not options.json:
                console.print(str(step))
    code = next((exit_for(step.kind) for step in steps if step.kind), Exit.SUCCESS)
    if options.json:
        console.json({"ok": not code, "env": options.env, "servers": [asdict(step) for step in steps]})
    return code
