"""`skctl search`."""

from agent_skills_runtime import Runtime
from agent_skills_runtime.search import Match

from skctl.console import Console
from skctl.exits import Exit
from skctl.host import complete, open_runtime
from skctl.layout import table
from skctl.options import Parser


def main(parser: Parser, argv: list[str], console: Console) -> int:
    """Print the skills that fit a request. Finding none is no error."""
    parser.add_argument("words", nargs="+", metavar="WORD", help="What you want done.")
    parser.add_argument("--limit", type=int, default=5, metavar="N", help="The most skills to list (default 5).")
    parser.add_json("an array of matches")
    options = parser.read(argv)
    found = complete(_search(open_runtime(options, console), " ".join(options.words), options.limit))
    if options.json:
        console.json([match.to_json() for match in found])
    elif found:
        rows = [[m.name, f"{m.score:.2f}", m.info.spec.effect, m.info.spec.summary] for m in found]
        console.print(table([["NAME", "SCORE", "EFFECT", "DESCRIPTION"], *rows], console.width))
    else:
        console.say("No skill fits. Try other words, or see `skctl list`.")
    return Exit.SUCCESS


async def _search(runtime: Runtime, query: str, limit: int) -> list[Match]:
    async with runtime:
        return await runtime.search(query, limit)
