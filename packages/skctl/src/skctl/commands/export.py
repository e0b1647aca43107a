"""`skctl export`."""

import json
from importlib.util import find_spec
from pathlib import Path

from skctl.console import Console
from skctl.exits import CommandError, Exit
from skctl.host import complete, open_runtime
from skctl.options import Parser


def main(parser: Parser, argv: list[str], console: Console) -> int:
    """Print a provider's definitions, or save an export in a folder."""
    if find_spec("agent_skills_bridges") is None:
        message = (
            "this command needs agent-skills-bridges. Install the extra skctl[bridges] from where skctl came from."
        )
        raise CommandError(message, "misconfigured", Exit.BAD_INPUT)
    from agent_skills_bridges.export import FORMATS, export, save

    add = parser.add_argument
    add("format", choices=FORMATS, metavar="FORMAT", help=f"One of {', '.join(FORMATS)}.")
    add("--include", action="append", default=[], metavar="PATTERN", help="Only these skills. May be repeated.")
    add("--exclude", action="append", default=[], metavar="PATTERN", help="Not these skills. May be repeated.")
    add("--output-dir", type=Path, metavar="DIR", help="Save the files here. skill-md needs it.")
    add("--force", action="store_true", help="Replace files that exist and differ.")
    parser.add_json("the definitions, or the files that were written,")
    options = parser.read(argv)
    if options.format == "skill-md" and options.output_dir is None:
        parser.error("skill-md makes folders: say where, with --output-dir DIR")
    runtime = open_runtime(options, console)
    try:
        config = Path(options.config) if options.config else None
        files = export(runtime, options.format, options.include, options.exclude, config)
    finally:
        complete(runtime.aclose())
    if options.output_dir is None:
        (text,) = files.values()
        console.print(json.dumps(json.loads(text), ensure_ascii=False) if options.json else text.rstrip())
        return Exit.SUCCESS
    written = [str(path) for path in save(files, options.output_dir, force=options.force)]
    if options.json:
        console.json({"written": written, "unchanged": len(files) - len(written)})
    else:
        console.print("\n".join([*written, f"{len(written)} written, {len(files) - len(written)} unchanged"]))
    return Exit.SUCCESS
