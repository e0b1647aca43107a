"""`skctl check`."""

from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from skctl.authoring import add_paths, devkit
from skctl.console import Console
from skctl.exits import Exit
from skctl.options import Parser
from skctl.rollout import CONFIG, server_package


def main(parser: Parser, argv: list[str], console: Console) -> int:
    """Check packages and configs."""
    add_paths(parser)
    parser.set_defaults(paths=[])
    parser.add_argument("--fix", action="store_true", help="Write stale manifests again.")
    parser.add_argument("--env", metavar="NAME", help="Show what the config would change on [deploy.NAME]'s servers.")
    parser.add_json("the reports")
    options = parser.read(argv)
    configs = [path for path in options.paths if path.suffix.lower() == ".toml" and path.name != "pyproject.toml"]
    packages = [path for path in options.paths if path not in configs]
    if options.config or (options.env and not configs):
        configs.append(options.config or CONFIG)
    if not configs and not packages:
        authored = Path("pyproject.toml").exists()
        # An author needs no server package, and is not made to install it.
        configs = [CONFIG] if CONFIG.exists() and (not authored or find_spec("agent_skills_server")) else []
        packages = [Path()] if authored or not configs else []
    results = [_check_config(file, options.env) for file in configs]
    if packages:
        with devkit():
            from agent_skills_devkit.checking import check

            reports = [report for path in packages for report in check(path, fix=options.fix)]
        results += [(report.ok, str(report), report.to_json()) for report in reports]
    if options.json:
        console.json([data for _, _, data in results])
    else:
        console.print("\n".join(text for _, text, _ in results))
    return Exit.SUCCESS if all(ok for ok, _, _ in results) else Exit.BAD_INPUT


def _check_config(file: Path, env: str | None) -> tuple[bool, str, dict[str, Any]]:
    with server_package():
        from agent_skills_runtime import ConfigError
        from agent_skills_server.rollout.checking import check_config, check_names
        from agent_skills_server.rollout.client import compare
        from agent_skills_server.rollout.environments import environment

        try:
            config = check_config(file)
            check_names(config)
        except ConfigError as error:
            return False, str(error), {"config": str(file), "ok": False, "error": str(error), "changes": {}}
        found = compare(config, environment(config, env)) if env else {}
    lines = [f"{file} is valid"]
    for server, changes in found.items():
        lines += [f"{server}:", *([f"  {change}" for change in changes] or ["  the same config"])]
    listed = {server: [asdict(change) for change in changes] for server, changes in found.items()}
    return True, "\n".join(lines), {"config": str(file), "ok": True, "error": None, "changes": listed}
