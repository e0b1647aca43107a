"""`skctl list` over 1,000 skills, beside the MCP SDK starting and listing 1,000 tools."""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from _measure import process_cost, show, target

PACKAGES, EACH = 50, 20
SKILL = '''
class In{n}(Input):
    customer: str
    quantity: int
    price: float
    express: bool = False
    tags: list[str] = []

@skill(effect=Effect.READ)
async def tool_{n}(order: In{n}) -> Quote:
    """Price order {n}."""
    return Quote(total=order.quantity * order.price)
'''
SKILLS_HEAD = "from agent_skills_core import *\nclass Quote(Output):\n    total: float\n"
TOOL = '''
@server.tool()
async def tool_{n}(customer: str, quantity: int, price: float, express: bool = False, tags: list[str] = []) -> Quote:
    """Price order {n}."""
    return Quote(total=quantity * price)
'''
TOOLS_HEAD = """import asyncio, pydantic, mcp.server
server = mcp.server.MCPServer("bench")
class Quote(pydantic.BaseModel):
    total: float
"""


def lay_out(root: Path) -> None:
    modules = [f"bench_{number}" for number in range(PACKAGES)]
    for number, module in enumerate(modules):
        source = SKILLS_HEAD + "".join(SKILL.format(n=number * EACH + n) for n in range(EACH))
        files = {
            f"site/{module}/__init__.py": source,
            f"site/{module}-1.0.0.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {module}\nVersion: 1.0.0\n",
            f"site/{module}-1.0.0.dist-info/entry_points.txt": f"[agent_skills]\n{module} = {module}\n",
            f"paths/{module}.py": source,
        }
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
    (root / "paths/skills.toml").write_text("".join(f'[package.{m}]\npath = "{m}.py"\n' for m in modules))
    subprocess.run(
        [sys.executable, "-m", "agent_skills_core.manifest", *modules],
        cwd=root / "site",
        check=True,
        capture_output=True,
    )
    tools = "".join(TOOL.format(n=n) for n in range(PACKAGES * EACH))
    (root / "peer.py").write_text(f"{TOOLS_HEAD}{tools}\nprint(len(asyncio.run(server.list_tools())))\n")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root, skctl = Path(scratch), [sys.executable, "-m", "skctl", "list"]
        lay_out(root)
        runs = {
            "skctl list, installed": (skctl, root, {"PYTHONPATH": str(root / "site")}),
            "skctl list --json, installed": ([*skctl, "--json"], root, {"PYTHONPATH": str(root / "site")}),
            "skctl list, path packages": (skctl, root / "paths", {}),
            "MCP SDK": ([sys.executable, "-m", "peer"], root, {}),
        }
        # The first round fills every cache, the peer's bytecode too.
        rounds = [{name: process_cost(*run) for name, run in runs.items()} for _ in range(4)][1:]
    cpu, memory = ({name: statistics.median(r[name][at] for r in rounds) for name in runs} for at in (0, 1))
    show("Start and list 1,000 tools, CPU ms", cpu)
    show("Peak memory, MB", memory)
    for name in list(runs)[:-1]:
        target(f"{name}: faster than the SDK", cpu["MCP SDK"] / cpu[name], 10)
        target(f"{name}: 60 MB over its memory", 60 / memory[name], 1)


if __name__ == "__main__":
    main()
