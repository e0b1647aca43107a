"""Loads a 4 MB spec beside fastmcp, then calls every operation of the given spec files against a loopback mock."""

import asyncio
import json
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

import httpx2
from _measure import cpu_per_call, show, target
from agent_skills_runtime import Runtime
from aiohttp import web
from fastmcp import FastMCP
from jsonschema import Draft202012Validator

TEXTS = {"uri": "https://example.com/", "date-time": "2026-01-02T03:04:05Z", "date": "2026-01-02"}


def mount(spec: Path, url: str, folder: Path) -> Runtime:
    (config := folder / "skills.toml").write_text(
        f'enable = ["api_*"]\n[package.api]\nopenapi = {json.dumps(str(spec.resolve()))}\nbase_url = "{url}"'
    )
    return Runtime.from_file(config)


def large_spec() -> dict[str, Any]:
    """300 operations over 900 schemas, which refer to each other in cycles of six."""

    def ref(n: int) -> dict[str, str]:
        return {"$ref": f"#/components/schemas/Thing{n}"}

    schemas, paths = {}, {}
    for n in range(900):
        fields: dict[str, Any] = {
            f"field{k}": {"type": "string", "maxLength": 99, "nullable": True, "description": f"Part {k} of {n}. " * 5}
            for k in range(26)
        }
        schemas[f"Thing{n}"] = {"type": "object", "properties": fields | {"next": ref(n // 6 * 6 + (n + 1) % 6)}}
    for n in range(300):
        content = {"content": {"application/json": {"schema": ref(n * 3)}}}
        paths[f"/things{n}/{{id}}"] = {
            "post": {
                "operationId": f"saveThing{n}",
                "parameters": [{"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}],
                "requestBody": content,
                "responses": {"200": {"description": "Saved.", **content}},
            }
        }
    info = {"title": "Large", "version": "1"}
    return {"openapi": "3.0.3", "info": info, "paths": paths, "components": {"schemas": schemas}}


async def load(folder: Path) -> None:
    (spec := folder / "large.json").write_text(json.dumps(large_spec()))

    async def ours() -> None:
        async with mount(spec, "http://127.0.0.1:1", folder) as runtime:
            assert len(runtime.skills()) == 300

    async def theirs() -> None:
        async with httpx2.AsyncClient(base_url="http://127.0.0.1:1") as client:
            FastMCP.from_openapi(json.loads(spec.read_text()), client=client)

    cost = await cpu_per_call({"ours": ours, "fastmcp": theirs}, calls=1, rounds=3)
    show(f"CPU ms to load {spec.stat().st_size / 1e6:.1f} MB, 300 operations", {k: v / 1e3 for k, v in cost.items()})
    target("faster than fastmcp's from_openapi", cost["fastmcp"] / cost["ours"], 2)


def sample(node: dict[str, Any], root: dict[str, Any], depth: int = 0) -> Any:
    """A value with every field, down to a depth."""
    if "$ref" in node:
        return sample(root["$defs"][node["$ref"].rpartition("/")[2]], root, depth)
    if choices := node.get("anyOf") or node.get("allOf"):
        return sample(choices[0], root, depth)
    if node.get("x-file"):
        return {"name": "a.txt", "text": "content"}
    if "enum" in node:
        return node["enum"][0]
    kind = node.get("type", "object")
    match kind[0] if isinstance(kind, list) else kind:
        case "object":
            fields = node.get("properties", {})
            return {k: sample(fields[k], root, depth + 1) for k in (fields if depth < 4 else node.get("required", ()))}
        case "array":
            return [sample(node.get("items", {}), root, depth + 1)]
        case "string" if sid := re.match(r"\^\(?([A-Z]{2})", node.get("pattern", "")):
            return sid[1] + "a" * 32
        case "string":
            return TEXTS.get(node.get("format", ""), "a b/c".ljust(node.get("minLength", 0), "x"))
    return True if "boolean" in kind else node.get("minimum", 1)


async def call_all(spec: Path, folder: Path) -> None:
    async def echo(request: web.BaseRequest) -> web.Response:
        return web.json_response({"line": f"{request.method} {request.rel_url.raw_path}"})

    await (runner := web.ServerRunner(web.Server(echo))).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    async with mount(spec, f"http://127.0.0.1:{runner.addresses[0][1]}", folder) as runtime:
        right = 0
        for skill in (specs := [info.spec for info in runtime.skills()]):
            Draft202012Validator.check_schema(skill.input_schema)
            Draft202012Validator.check_schema(skill.output_schema)
            outcome = await runtime.run(skill.name, sample(skill.input_schema, skill.input_schema))
            route = re.sub(r"\{.*?\}", "[^/]+", skill.metadata["http"])
            if outcome.data and re.fullmatch(route, outcome.data["body"]["line"]):
                right += 1
            else:
                print(f"  {skill.name}: {outcome.error or outcome.data}")
        print(f"{spec.name}: {right} of {len(specs)} operations have valid schemas and reached their route")
    await runner.cleanup()


async def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for spec in sys.argv[1:]:
            await call_all(Path(spec), Path(folder))
        await load(Path(folder))


if __name__ == "__main__":
    asyncio.run(main())
