"""Flows in memory, beside LangGraph: a chain, a fan-out, and growth with the number of items."""

import asyncio
import json
import operator
import tempfile
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, TypedDict

from _measure import cpu_per_call, show, target
from agent_skills_core import Effect, Input, Output, skill
from agent_skills_runtime import Runtime
from langgraph.graph import END, START, StateGraph

CHAIN, WIDTH = 100, 200
SIZES = (100, 1_000, 10_000)


class Number(Input):
    n: int


class Sum(Output):
    n: int


@skill(effect=Effect.READ)
async def add_one(number: Number) -> Sum:
    """Add one."""
    return Sum(n=number.n + 1)


class State(TypedDict):
    n: int
    results: Annotated[list[int], operator.add]


def write_flows(folder: Path, skill: str = "add_one", durable: bool = False) -> None:
    def step(name: str, source: str, **more: Any) -> dict[str, Any]:
        return {"id": name, "skill": skill, "input": {"n": f"{{{{ $.{source} }}}}"}, **more}

    ids = [f"s{i}" for i in range(WIDTH)]
    flows = {
        "chain": ([step(b, f"{a}.n") for a, b in pairwise(["input", *ids[:CHAIN]])], f"{{{{ $.s{CHAIN - 1}.n }}}}"),
        "fan": ([step(name, "input.n") for name in ids], [f"{{{{ $.{name}.n }}}}" for name in ids]),
        "each": ([step("all", "item", for_each="{{ $.input.items }}", max_items=SIZES[-1])], "{{ $.all }}"),
    }
    fields = {"n": {"type": "integer"}, "items": {"type": "array", "items": {"type": "integer"}}}
    schema = {"type": "object", "properties": fields, "required": list(fields)}
    for name, (steps, result) in flows.items():
        write_flow(folder, name, schema, steps, result, durable)


def write_flow(folder: Path, name: str, schema: Any, steps: Any, result: Any, durable: bool = False) -> None:
    flow = {"name": name, "description": "Timed.", "input": schema, "steps": steps, "output": {"result": result}}
    (folder / f"{name}.yaml").write_text(json.dumps(flow | {"durable": durable}))


def graphs(checkpointer: Any = None) -> tuple[Any, Any]:
    async def link(state: State) -> dict[str, Any]:
        return {"n": state["n"] + 1}

    async def branch(state: State) -> dict[str, Any]:
        return {"results": [state["n"] + 1]}

    chain, fan = StateGraph(State), StateGraph(State)
    names = [f"s{i}" for i in range(WIDTH)]
    for name in names[:CHAIN]:
        chain.add_node(name, link)
    for before, after in pairwise([START, *names[:CHAIN], END]):
        chain.add_edge(before, after)
    for name in names:
        fan.add_node(name, branch).add_edge(START, name).add_edge(name, END)
    return chain.compile(checkpointer), fan.compile(checkpointer)


async def main(folder: Path) -> None:
    write_flows(folder)
    config = {"state": folder / "state", "package": {"flows": {"flows": folder}}}
    async with Runtime([add_one], config=config) as runtime:
        for name, steps, graph in zip(("chain", "fan"), (CHAIN, WIDTH), graphs(), strict=True):
            ours = partial(runtime.call, name, {"n": 0, "items": []})
            theirs = partial(graph.ainvoke, {"n": 0, "results": []}, {"recursion_limit": 2 * CHAIN})
            state = await theirs()
            assert (await ours())["result"] == (state["results"] or state["n"])
            costs = await cpu_per_call({"agent-skills": ours, "LangGraph": theirs}, calls=3)
            show(f"{name} of {steps}, steps a CPU second", {who: steps / cost * 1e6 for who, cost in costs.items()})
            target("LangGraph's rate", costs["LangGraph"] / costs["agent-skills"], 5)
        calls = {str(n): partial(runtime.call, "each", {"n": 0, "items": list(range(n))}) for n in SIZES}
        each = {n: cost / int(n) for n, cost in (await cpu_per_call(calls, calls=1)).items()}
        show("for_each, CPU microseconds an item", each)
        target("the rate at 1,000 items, kept at 10,000", each["1000"] / each["10000"], 0.8)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
