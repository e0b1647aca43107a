"""The official MCP conformance suite against `skctl serve`. `.ci/programs` installs it."""

import asyncio
import json
import os
import re
import subprocess
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import pytest

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
PROGRAMS = CACHE / "agent-skills/mcp-conformance/node_modules/.bin"
SUITE = [PROGRAMS / "node", PROGRAMS / "conformance"]
pytestmark = pytest.mark.skipif(
    not all(path.exists() for path in SUITE), reason="the MCP conformance suite is missing: run .ci/programs"
)

APPROVED = [
    "test_elicitation",
    "test_streaming_elicitation",
    "test_missing_capability",
    "test_input_required_result_elicitation",
    "test_input_required_result_request_state",
    "test_input_required_result_tampered_state",
]
PACKAGE = f"[package.conformance]\npath = {json.dumps(str(Path(__file__).with_name('conformance_skills.py')))}\n"
CONFIG = f'enable = ["test_*", "json_*"]\n{PACKAGE}' + "".join(
    f"[skill.{name}]\napproval = true\n" for name in APPROVED
)

TASKS = [
    "tasks-capability-negotiation",
    "tasks-dispatch-and-envelope",
    "tasks-lifecycle",
    "tasks-mrtr-input",
    "tasks-request-headers",
    "tasks-request-state-removal",
    "tasks-wire-fields",
]
TASKS_CONFIG = f"""{PACKAGE}
[package.flows]
flows = "flows"
[skill.confirm_delete]
approval = true
[server]
tasks = ["slow_compute", "*_job", "confirm_delete"]
"""
TWO_QUESTIONS = """
name: multi_input
description: Ask twice at once.
steps:
  - {id: first, skill: confirm_delete}
  - {id: second, skill: confirm_delete}
output: {text: Deleted.}
"""

COVERED = {
    "caching",
    "dns-rebinding-protection",
    "http-custom-header-server-validation",
    "http-header-validation",
    "input-required-result-missing-input-response",
    "input-required-result-request-state",
    "input-required-result-result-type",
    "input-required-result-tampered-state",
    "input-required-result-unsupported-methods",
    "input-required-result-validate-input",
    "json-schema-2020-12",
    "ping",
    "resources-list",
    "sep-2164-resource-not-found",
    "server-initialize",
    "server-session-lifecycle",
    "server-sse-multiple-streams",
    "server-stateless",
    "tools-call-audio",
    "tools-call-elicitation",
    "tools-call-embedded-resource",
    "tools-call-error",
    "tools-call-image",
    "tools-call-mixed-content",
    "tools-call-simple-text",
    "tools-call-with-progress",
    "tools-list",
}
LEFT_OUT = {
    "completions are not advertised": ["completion-complete"],
    "logging is not advertised": ["logging-set-level", "tools-call-with-logging"],
    "prompts are not advertised": [
        "prompts-list",
        "prompts-get-simple",
        "prompts-get-with-args",
        "prompts-get-embedded-resource",
        "prompts-get-with-image",
        "input-required-result-non-tool-request",
    ],
    "they dictate test:// URIs, and the only resources are links to a result's files": [
        "resources-read-text",
        "resources-read-binary",
        "resources-templates-read",
    ],
    "resource subscriptions are not advertised": ["resources-subscribe", "resources-unsubscribe"],
    "the suite skips it": ["tasks-status-notifications"],
    "no tool needs a task: a client without the extension waits for the result": ["tasks-required-task-error"],
    "the SKILL.md extension is not advertised": [
        "sep-2640-skills-directory",
        "sep-2640-skills-enumeration",
        "sep-2640-skills-manifest",
    ],
    "the server never asks a client for sampling or roots": [
        "tools-call-sampling",
        "input-required-result-basic-sampling",
        "input-required-result-basic-list-roots",
        "input-required-result-multiple-input-requests",
        "input-required-result-capability-check",
    ],
    "they dictate the form, and the server's one question is an approval": [
        "elicitation-sep1034-defaults",
        "elicitation-sep1330-enums",
        "input-required-result-basic-elicitation",
        "input-required-result-multi-round",
        "tasks-mrtr-composition",
    ],
    "it sends an answer without the state, which must never approve a call": [
        "input-required-result-ignore-extra-params"
    ],
    "streams are not resumable, which is optional": ["server-sse-polling"],
}
# Checks of a covered scenario that do not apply: how their message starts.
EXCUSED = {
    # It dictates a bare greeting as the text, and a result's text is JSON.
    "tasks-headers-tolerate-mcp-method-on-tools-call": "tool result content MUST be unaffected",
    # Prompts are not advertised.
    "sep-2549-prompts-list-caching-hints": "prompts/list returned JSON-RPC error -32601",
    # The code is right, but the suite wants it to name sampling, and the server only ever needs elicitation.
    "sep-2575-server-rejects-undeclared-capability": "Server responded with error code -32021",
}


def scenarios(*flags):
    listed = subprocess.run([*SUITE, "list", "--server", *flags], capture_output=True, text=True, check=True)
    return set(re.findall(r"^ +- (\S+)", listed.stdout, re.MULTILINE))


@asynccontextmanager
async def adding_token(server):
    """The URL of a forwarder that adds the token, which the suite cannot send, and changes no other byte."""

    async def requests(reader, writer):
        while True:
            head = await reader.readuntil(b"\r\n\r\n")
            length = re.search(rb"(?i)\r\ncontent-length: *(\d+)", head)
            body = await reader.readexactly(int(length[1]) if length else 0)
            writer.write(head[:-2] + f"Authorization: Bearer {server.token}\r\n\r\n".encode() + body)

    async def replies(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)

    async def pump(copy, reader, writer):
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            await copy(reader, writer)
        writer.close()

    async def forward(reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", server.client.base_url.port)
        await asyncio.gather(pump(requests, reader, far_writer), pump(replies, far_reader, writer))

    def accept(reader, writer):
        connections.create_task(forward(reader, writer))

    async with asyncio.TaskGroup() as connections, await asyncio.start_server(accept, "127.0.0.1", 0) as listener:
        yield f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}/mcp"


async def run_suite(url, folder, *selection):
    """The checks of each scenario that ran. The exit code also counts the scenarios that are left out."""
    flags = ["--url", url, "--output-dir", folder, *selection]
    await asyncio.to_thread(subprocess.run, [*SUITE, "server", *flags], capture_output=True, check=False)
    return {
        re.fullmatch(r"server-(.+)-\d{4}-\d\d-\d\dT.*", path.parent.name)[1]: json.loads(path.read_text("utf-8"))
        for path in folder.glob("*/checks.json")
    }


def faults(checks):
    """The suite's failures (a MUST of the specification) and its warnings (a SHOULD)."""
    return [
        f"{check['id']}: {check.get('errorMessage') or check.get('details')}"
        for check in checks
        if check["status"] in ("FAILURE", "WARNING")
        and not (check["id"] in EXCUSED and check.get("errorMessage", "").startswith(EXCUSED[check["id"]]))
    ]


def test_every_scenario_is_covered_or_left_out_for_a_reason():
    left_out = [name for names in LEFT_OUT.values() for name in names]
    assert sorted(scenarios()) == sorted([*COVERED, *TASKS, *left_out])


@pytest.mark.parametrize("revision", ["2026-07-28", "2025-11-25"])
async def test_the_covered_scenarios_pass(revision, skctl_serve, tmp_path):
    (tmp_path / "skills.toml").write_text(CONFIG)
    server = skctl_serve()
    (tmp_path / "server.pid").write_text(str(server.process.pid))
    server.client.post("/v1/skills/test_simple_text", json={}).raise_for_status()
    version = "--spec-version", revision

    async with adding_token(server) as url:
        results = await run_suite(url, tmp_path / "all", *version, "--suite", "all")
        # This scenario gives some replies only half a second, which a busy machine can miss.
        for attempt in range(3):
            if faults(results.get("server-stateless", [])):
                results |= await run_suite(url, tmp_path / str(attempt), *version, "--scenario", "server-stateless")

    covered = {name: checks for name, checks in results.items() if name in COVERED}
    assert covered.keys() == COVERED & scenarios(*version)
    assert_passed(covered)


async def test_the_scenarios_of_the_tasks_extension_pass(skctl_serve, tmp_path):
    (tmp_path / "skills.toml").write_text(TASKS_CONFIG)
    (tmp_path / "flows").mkdir()
    (tmp_path / "flows/multi_input.yaml").write_text(TWO_QUESTIONS)
    server, results = skctl_serve("--isolation", "none"), {}
    # The first run pays for starting the queues, and the suite waits only five seconds.
    url = server.client.post("/v1/skills/greet", headers={"Prefer": "respond-async"}).headers["location"]
    while server.client.get(url).json()["outcome"] is None:
        await asyncio.sleep(0.05)
    async with adding_token(server) as url:
        for batch in (TASKS[:4], TASKS[4:]):  # They mostly wait.
            for found in await asyncio.gather(*(run_suite(url, tmp_path / name, "--scenario", name) for name in batch)):
                results |= found
    assert list(results) == TASKS
    assert_passed(results)


def assert_passed(covered):
    found = [f"{name}: {fault}" for name, checks in covered.items() for fault in faults(checks)]
    assert not found, "\n".join(found)
    assert not [name for name, checks in covered.items() if all(check["status"] != "SUCCESS" for check in checks)]
