"""One call in process, with default guards on, beside the MCP SDK and fastmcp."""

import asyncio
from typing import Any

from _measure import cpu_per_call, show, target
from agent_skills_core import Effect, Input, Output, skill
from agent_skills_runtime import BlockingRuntime, Runtime
from fastmcp import FastMCP
from mcp.server import MCPServer


class Order(Input):
    customer: str
    quantity: int
    price: float
    express: bool
    tags: list[str]


class Quote(Output):
    total: float
    tags: list[str]


async def compare(title: str, arguments: dict[str, Any], calls: int, pause: bool) -> None:
    async def quote(customer: str, quantity: int, price: float, express: bool, tags: list[str]) -> Quote:
        """Price an order."""
        if pause:
            await asyncio.sleep(0)
        return Quote(total=quantity * price, tags=tags)

    @skill(effect=Effect.READ, name="quote")
    async def ours(order: Order) -> Quote:
        """Price an order."""
        return await quote(order.customer, order.quantity, order.price, order.express, order.tags)

    sdk, fast = MCPServer("bench"), FastMCP("bench")
    sdk.tool()(quote)
    fast.tool(quote)
    with BlockingRuntime([ours]) as blocking:

        async def blocked() -> Any:
            return blocking.call("quote", arguments)

        async with Runtime([ours]) as runtime:
            contenders = {
                "Runtime.call": lambda: runtime.call("quote", arguments),
                "Runtime.call, typed": lambda: runtime.call(ours, Order(**arguments)),
                "Runtime.run": lambda: runtime.run("quote", arguments),
                "BlockingRuntime.call": blocked,
                "MCP SDK": lambda: sdk.call_tool("quote", arguments),
                "fastmcp": lambda: fast.call_tool("quote", arguments),
            }
            cost = await cpu_per_call(contenders, calls)
    show(f"{title}, CPU µs a call", cost)
    target("cheaper than the MCP SDK", cost["MCP SDK"] / cost["Runtime.call"], 2)
    target("cheaper than fastmcp", cost["fastmcp"] / cost["Runtime.call"], 12)


async def main() -> None:
    small = {"customer": "c-17", "quantity": 3, "price": 9.5, "express": True, "tags": ["gift"]}
    await compare("Five fields", small, 1000, pause=False)
    await compare("Five fields, and the tool yields to the loop", small, 1000, pause=True)
    await compare("10,000 strings in and out", small | {"tags": [f"tag-{n}" for n in range(10_000)]}, 10, pause=False)


if __name__ == "__main__":
    asyncio.run(main())
