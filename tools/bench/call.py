"""One call in process, with default guards on, beside the MCP SDK and fastmcp."""

import asyncio
import gc
from typing import Any

import _peer
from _measure import cpu_per_call, show, target
from _skills import Order, Quote, quote
from agent_skills_core import Effect, Skill, skill
from agent_skills_runtime import BlockingRuntime, Runtime

SMALL = {"customer": "c-17", "quantity": 3, "price": 9.5, "express": True, "tags": ["gift"]}
STRINGS = SMALL | {"tags": [f"tag-{n}" for n in range(10_000)]}


@skill(effect=Effect.READ, name="quote")
async def pausing_skill(order: Order) -> Quote:
    """Price an order."""
    await asyncio.sleep(0)
    return Quote(total=order.quantity * order.price, tags=order.tags)


async def pausing_tool(customer: str, quantity: int, price: float, express: bool, tags: list[str]) -> _peer.Quote:
    await asyncio.sleep(0)
    return _peer.Quote(total=quantity * price, tags=tags)


async def compare(title: str, ours: Skill[Any, Any], tool: Any, arguments: Any, calls: int) -> dict[str, float]:
    name = ours.name
    sdk, fast = (_peer.peer(kind, {name: tool}) for kind in ("sdk", "fastmcp"))
    with BlockingRuntime([ours]) as blocking:

        async def blocked() -> Any:
            return blocking.call(name, arguments)

        async with Runtime([ours]) as runtime:
            contenders = {
                "Runtime.call": lambda: runtime.call(name, arguments),
                "Runtime.call, typed": lambda: runtime.call(ours, ours.input(**arguments)),
                "Runtime.run": lambda: runtime.run(name, arguments),
                "BlockingRuntime.call": blocked,
                "MCP SDK": lambda: sdk.call_tool(name, arguments),
                "fastmcp": lambda: fast.call_tool(name, arguments),
                "floor": lambda: _peer.floor(name, arguments),
            }
            gc.freeze()  # Or large inputs would mostly time the collector on all that the peers import.
            cost = await cpu_per_call(contenders, calls)
    show(f"{title}, CPU µs a call", cost)
    target("cheaper than the MCP SDK", cost["MCP SDK"] / cost["Runtime.call"], 2)
    target("cheaper than fastmcp", cost["fastmcp"] / cost["Runtime.call"], 12)
    return cost


async def main() -> None:
    await compare("Five fields", quote, _peer.quote, SMALL, 1000)
    await compare("Five fields, and the tool yields to the loop", pausing_skill, pausing_tool, SMALL, 1000)
    await compare("10,000 strings in and out", quote, _peer.quote, STRINGS, 10)


if __name__ == "__main__":
    asyncio.run(main())
