"""`skctl list`."""

import gc

from skctl.console import Console
from skctl.exits import Exit
from skctl.host import open_runtime
from skctl.layout import table
from skctl.options import Parser


def main(parser: Parser, argv: list[str], console: Console) -> int:
    """Print every skill. The runtime logs the packages that failed to load."""
    parser.add_json("an array of skills")
    options = parser.read(argv)
    skills = open_runtime(options, console).skills()
    gc.freeze()  # The manifests are never garbage, and need not be walked while they are printed.
    if options.json:
        console.json([info.to_json() for info in skills])
    elif skills:
        rows = [
            [
                s.name,
                s.version or "",
                s.spec.effect,
                s.package,
                "(deprecated) " * bool(s.spec.deprecated) + s.spec.summary,
            ]
            for s in skills
        ]
        console.print(table([["NAME", "VERSION", "EFFECT", "PACKAGE", "DESCRIPTION"], *rows], console.width))
    else:
        console.say("No skills found. Install a package of skills, or name one in skills.toml.")
    return Exit.SUCCESS
