"""Recall of `runtime.search` beside fastmcp's, and the time of a query over 10,000 skills.

DATA is a folder that holds `toole/` and `bfcl/`; docs/performance.md says where they come from.
"""

import argparse
import asyncio
import json
import random
import time
from pathlib import Path
from typing import Any

from _measure import cpu_per_call, show
from agent_skills_core import Effect
from agent_skills_core.spec import SkillSpec
from agent_skills_runtime.config import SearchConfig
from agent_skills_runtime.package import SkillInfo
from agent_skills_runtime.search.index import Index
from fastmcp.server.transforms.search import BM25SearchTransform
from fastmcp.tools import Tool

SETS = {"toole": ("tools.json", "queries_dev.jsonl"), "bfcl": ("routing_tools.json", "routing_queries_dev.jsonl")}


def as_skill(name: str, description: str, parameters: dict[str, Any]) -> SkillInfo:
    """A tool of a data set, under its own name."""
    spec = SkillSpec.model_construct(
        name=name, description=description, effect=Effect.READ, input_schema=parameters, output_schema={}
    )
    return SkillInfo(spec, "bench", None, "1", "none")


def report(name: str, answers: list[list[str]], queries: list[dict[str, Any]]) -> None:
    """Print recall at 1 and 5 over all the requests, the even ones and the odd ones."""
    hits = [[bool({*found[:k]} & {*q["tools"]}) for k in (1, 5)] for found, q in zip(answers, queries, strict=True)]
    parts = (hits, hits[::2], hits[1::2])
    cells = [" / ".join(f"{sum(column) / len(part):.3f}" for column in zip(*part, strict=True)) for part in parts]
    print(f"  {name:<28}{'    '.join(cells)}    {answers.count([])} empty")


async def main(data: Path, model: str | None) -> None:
    """Measure."""
    for name, (tool_file, query_file) in SETS.items():
        tools = json.loads((data / name / tool_file).read_bytes())
        queries = [json.loads(line) for line in (data / name / query_file).read_bytes().splitlines()]
        skills = [as_skill(tool["name"], tool["description"], tool.get("parameters", {})) for tool in tools]
        print(f"\n{name}: recall@1 / @5 of all, the even half and the odd half")
        for choice in dict.fromkeys([None, model]):
            index = Index(skills, SearchConfig(model=choice), None)
            report(choice or "default", [[m.name for m in index.rank(q["query"], 5, None)] for q in queries], queries)
        peer = BM25SearchTransform()
        theirs = [Tool(name=s.name, description=s.spec.description, parameters=s.spec.input_schema) for s in skills]
        report("fastmcp", [[t.name for t in await peer._search(theirs, q["query"])] for q in queries], queries)

    pick = random.Random(0).choice
    many = [
        as_skill(f"{s.name}_{n}", s.spec.description, s.spec.input_schema)
        for n in range(10_000)
        for s in [pick(skills)]
    ]
    start = time.process_time()
    index = Index(many, SearchConfig(), None)
    built = time.process_time()
    Index([*many[1:], skills[0]], SearchConfig(), index)
    figures = {"first index": (built - start) * 1e3, "index after one change": (time.process_time() - built) * 1e3}

    async def query() -> None:
        index.rank(pick(queries)["query"], 5, None)

    figures["a query (target: under 10)"] = (await cpu_per_call({"query": query}, 30))["query"] / 1e3
    show("10,000 skills, CPU ms", figures)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", help="also measure with this sentence model")
    asyncio.run(main(**vars(parser.parse_args())))
