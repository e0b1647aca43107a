"""The Lark and Slack skills at a usual message and at ten times its size, against a webhook on loopback."""

import asyncio
import statistics
import time
import tracemalloc
from typing import Any

from _measure import show
from agent_skill_lark import send_lark_message
from agent_skill_slack import send_slack_message
from agent_skills_core import Skill
from agent_skills_runtime import Runtime

LINE = "Build <42> of R&D passed: 构建完成. Logs kept.\n"
CALLS = 5
SKILLS: dict[str, Skill[Any, Any]] = {"lark": send_lark_message, "slack": send_slack_message}


async def webhook(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Answer one request as the service named in its path would."""
    head = (await reader.readuntil(b"\r\n\r\n")).lower()
    await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
    body = b"ok" if b"/slack" in head else b'{"code":0}'
    writer.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
    writer.close()


async def measure(runtime: Runtime, name: str, text: str) -> dict[str, float]:
    """The median CPU time of a call, which leaves out the waits for the rate limit, and one call's peak memory."""
    samples = []
    for _ in range(CALLS + 1):
        start = time.process_time()
        await runtime.call(name, {"text": text})
        samples.append(time.process_time() - start)
    tracemalloc.start()
    await runtime.call(name, {"text": text})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {"CPU, µs": statistics.median(samples[1:]) * 1e6, "peak, KB": peak / 1000}


async def main() -> None:
    async with await asyncio.start_server(webhook, "127.0.0.1", 0) as server:
        base = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        for package, skill in SKILLS.items():
            section = {"network": ["127.0.0.1"], "settings": {"webhook_url": f"{base}/{package}"}}
            async with Runtime([skill], config={"package": {package: section}}) as runtime:
                for text in (LINE * 30, LINE * 300):
                    show(f"{skill.name}, {len(text.encode()):,} bytes", await measure(runtime, skill.name, text))


if __name__ == "__main__":
    asyncio.run(main())
