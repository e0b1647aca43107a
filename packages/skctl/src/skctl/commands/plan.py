"""`skctl plan`."""

from dataclasses import asdict

from skctl.console import Console
from skctl.exits import Exit
from skctl.host import complete, need_flows, open_runtime
from skctl.options import Parser


def main(parser: Parser, argv: list[str], console: Console) -> int:
    """Print the flow alone on stdout, so that it can be saved, and what it lacks on stderr."""
    parser.add_argument("request", nargs="+", metavar="REQUEST", help="What to do, in English or Chinese.")
    parser.add_json("the flow, its skills, and what it leaves out")
    options = parser.read(argv)
    need_flows()
    from agent_skills_flows.planning import Plan, plan

    async def work() -> Plan:
        async with open_runtime(options, console) as runtime:
            return await plan(runtime, " ".join(options.request))

    found = complete(work())
    if options.json:
        console.json(asdict(found))
    else:
        console.print(found.flow.rstrip("\n"))
    for part in found.unmatched:
        console.say(f'warning: no skill fits "{part}", so the flow leaves it out')
    for words in found.doubtful:
        console.say(f'warning: "{words}" has no step of its own, so check that the flow covers it')
    for step in found.unlinked:
        console.say(f"warning: no earlier output fits {step}, so all its arguments are inputs of the flow")
    return Exit.SUCCESS
