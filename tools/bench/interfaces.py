"""One call through each interface, on four inputs, beside the peers and the floor. Draws docs/performance.svg."""

import asyncio
import json
import statistics
import sys
import tempfile
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, TypedDict

import _peer
import serving
from _chart import chart
from _measure import cpu_per_call, process_cost
from _skills import quote, ship, stamp
from agent_skills_core import Skill
from agent_skills_runtime import Runtime
from call import SMALL, STRINGS, compare
from flows import write_flow
from langgraph.graph import START, StateGraph

CHART = Path(__file__).parents[2] / "docs/performance.svg"
PARCELS = [
    {
        "id": n,
        "note": None if n % 3 else f"Ring {n} times",
        "to": {"city": f"Town {n % 97}", "position": [n / 7, -n / 9]},
    }
    for n in range(1000)
]
TEXT = 'Grüße aus Köln. 你好，世界。 "Привет" 🙂\n' * 4000
INPUTS: dict[str, tuple[Skill[Any, Any], Any, int]] = {
    "Five fields": (quote, SMALL, 400),
    "10,000 strings": (quote, STRINGS, 16),
    "1,000 nested records": (ship, {"parcels": PARCELS}, 8),
    "230 KB of non-ASCII text": (stamp, {"text": TEXT}, 16),
}


class State(TypedDict):
    data: Any


async def in_flow(folder: Path, skill: Skill[Any, Any], arguments: Any, calls: int) -> dict[str, float]:
    """A flow of one step. LangGraph's node is the floor, so that it validates too."""

    async def node(state: State) -> State:
        return {"data": await _peer.floor(skill.name, state["data"])}

    graph = StateGraph(State).add_node("step", node).add_edge(START, "step").compile()
    step = {"id": "step", "skill": skill.name, "input": {key: f"{{{{ $.input.{key} }}}}" for key in arguments}}
    (flows := folder / "flows").mkdir(exist_ok=True)
    write_flow(flows, "one", skill.spec().input_schema, [step], "{{ $.step }}")
    async with Runtime([skill], config={"state": folder / "state", "package": {"flows": {"flows": flows}}}) as runtime:
        assert (await runtime.call("one", arguments))["result"] == (await graph.ainvoke({"data": arguments}))["data"]
        contenders = {
            "Ours": lambda: runtime.call("one", arguments),
            "LangGraph": lambda: graph.ainvoke({"data": arguments}),
            "Floor": lambda: _peer.floor(skill.name, arguments),
        }
        return await cpu_per_call(contenders, calls // 4)


def from_shell(folder: Path, tool: str, arguments: Any) -> dict[str, float]:
    """A whole process for one call. The peer is a script that calls its tool in process."""
    (folder / "input.json").write_text(json.dumps(arguments))
    commands = {
        "Ours": ("skctl", "run", tool, "--json", "--input", "@input.json"),
        "MCP SDK": ("peer", "sdk", tool, "input.json"),
        "Floor": ("peer", "floor", tool, "input.json"),
    }
    rounds = [
        {who: process_cost([sys.executable, "-m", *argv], folder)[0] for who, argv in commands.items()}
        for _ in range(3)
    ]
    return {who: statistics.median(one[who] for one in rounds) * 1e3 for who in commands}


async def main(folder: Path) -> None:
    figures = {}
    async with AsyncExitStack() as stack:
        bursts = await serving.start_all(stack, folder)
        for title, (skill, arguments, calls) in INPUTS.items():
            local = await compare(title, skill, _peer.TOOLS[skill.name], arguments, calls)
            served = await serving.measure(bursts, title, skill.name, arguments, calls)
            beside = {"MCP SDK": local["MCP SDK"], "fastmcp": local["fastmcp"], "Floor": local["floor"]}
            http = {"MCP SDK": served["HTTP SDK"], "fastmcp": served["HTTP fastmcp"], "Floor": served["HTTP floor"]}
            stdio = {"MCP SDK": served["stdio SDK"], "Floor": served["stdio floor"]}
            figures[title] = {
                "Python, async": {"Ours": local["Runtime.call"], **beside},
                "Python, blocking": {"Ours": local["BlockingRuntime.call"], **beside},
                "A flow of one step": await in_flow(folder, skill, arguments, calls),
                "REST": {"Ours": served["REST ours"], **http, "Floor": served["REST floor"]},
                "MCP over stdio": {"Ours": served["stdio ours"], **stdio},
                "MCP over HTTP": {"Ours": served["HTTP ours"], **http},
                "MCP over HTTP, isolated": {"Ours": served["HTTP ours, isolated"], **http},
                "skctl run": from_shell(folder, skill.name, arguments),
            }
    print(f"\nCPU µs a call\n\n| | | {' | '.join(INPUTS)} |\n|{'---|' * (len(INPUTS) + 2)}")
    for interface, costs in figures["Five fields"].items():
        cells = (
            " / ".join(f"{cost:,.{int(cost < 100)}f}" for cost in one[interface].values()) for one in figures.values()
        )
        print(f"| {interface} | {' / '.join(costs)} | {' | '.join(cells)} |")
    CHART.write_text(chart(figures), encoding="utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
