"""`fetch_page` beside readabilipy with markdownify, and the web and http skills at ten times their usual input.

Usage: web.py [FOLDER]. The folder holds ground-truth.json and html/ID.html.gz, as Zyte's article extraction benchmark
does. Without it, generated pages are timed and no F1 is given.
"""

import asyncio
import gzip
import json
import re
import sys
import time
import tracemalloc
from collections import Counter
from functools import partial
from pathlib import Path
from statistics import mean

from _measure import cpu_per_call, show, target
from agent_skill_http import http_get, http_request
from agent_skill_web import fetch_page
from agent_skills_runtime import Runtime
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from markdownify import markdownify
from readabilipy import simple_json_from_html_string

F1_TARGET = 0.955


def article(paragraphs: int) -> bytes:
    line = '<p>Part {0} tells how the <b>river</b> rose, and <a href="/{0}">what the town did</a> about it then.</p>'
    return f"<html><body><article>{''.join(map(line.format, range(paragraphs)))}</article></body></html>".encode()


def shingles(text: str) -> Counter[tuple[str, ...]]:
    words = re.findall(r"\w+", text)
    return Counter(tuple(words[at : at + 4]) for at in range(max(1, len(words) - 3)))


def f1(found: list[str], truth: list[str]) -> float:
    """Of the mean precision and the mean recall of four-word shingles."""
    pairs = list(zip(map(shingles, found), map(shingles, truth), strict=True))
    precision = mean((ours & true).total() / ours.total() for ours, true in pairs)
    recall = mean((ours & true).total() / true.total() for ours, true in pairs)
    return 2 * precision * recall / (precision + recall)


def peer(page: bytes) -> str:
    return str(markdownify(simple_json_from_html_string(page.decode(), use_readability=False)["content"]))


async def longest_stall(call: asyncio.Task[object]) -> float:
    """The most milliseconds that the event loop was late while the call ran."""
    worst = 0.0
    while not call.done():
        start = time.perf_counter()
        await asyncio.sleep(0.001)
        worst = max(worst, time.perf_counter() - start)
    await call
    return worst * 1e3


async def main(folder: Path | None) -> None:
    truth = json.loads((folder / "ground-truth.json").read_bytes()) if folder else {}
    pages = [gzip.decompress((folder / f"html/{key}.html.gz").read_bytes()) for key in truth] if folder else []
    pages = pages or [article(size) for size in range(50, 500, 50)]
    bodies = {f"/{number}": page for number, page in enumerate(pages)} | {"/1x": article(1000), "/10x": article(10_000)}

    async def answer(request: web.BaseRequest) -> web.Response:
        await request.release()
        return web.Response(body=bodies.get(request.path, b""), content_type="text/html", charset="utf-8")

    config = {"package": {name: {"network": ["127.0.0.1"]} for name in ("web", "http")}}
    async with RawTestServer(answer) as server, Runtime([fetch_page, http_get, http_request], config=config) as runtime:

        async def call(name: str, path: str, **arguments: object) -> str:
            return str((await runtime.call(name, {"url": str(server.make_url(path)), **arguments}))["text"])

        await call("fetch_page", "/0")
        found, theirs, cost = [], [], {"fetch_page": 0.0, "readabilipy with markdownify": 0.0}
        for number, page in enumerate(pages):
            start = time.process_time()
            found.append(await call("fetch_page", f"/{number}", limit=1_000_000))
            middle = time.process_time()
            theirs.append(peer(page))
            cost["fetch_page"] += (middle - start) * 1e3 / len(pages)
            cost["readabilipy with markdownify"] += (time.process_time() - middle) * 1e3 / len(pages)
        show("CPU ms a page (ours includes the download and the server)", cost)
        target("faster than the peer", cost["readabilipy with markdownify"] / cost["fetch_page"], 5)
        if truth:
            texts = [entry["articleBody"] for entry in truth.values()]
            score = f1(found, texts)
            verdict = "met   " if score >= F1_TARGET else "MISSED"
            print(f"  {verdict} F1 {score:.4f} (target {F1_TARGET}); the peer's is {f1(theirs, texts):.4f}")

        for name in ("fetch_page", "http_get", "http_request"):
            calls = {}
            for path in ("/1x", "/10x"):
                upload = {"text": bodies[path].decode()} if name == "http_request" else {}
                calls[path[1:]] = partial(call, name, path, **upload)
            figures = {f"{size}, CPU ms": cpu / 1e3 for size, cpu in (await cpu_per_call(calls, 1, rounds=3)).items()}
            for size, once in calls.items():
                tracemalloc.start()
                await once()
                figures[f"{size}, peak MB of Python objects"] = tracemalloc.get_traced_memory()[1] / 1e6
                tracemalloc.stop()
            figures["10x, longest stall of the loop, ms"] = await longest_stall(asyncio.create_task(calls["10x"]()))
            show(f"{name}, 0.1 MB and 1 MB", figures)


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]) if sys.argv[1:] else None))
