"""The two ways to a server, as transports of the SDK's client."""

import asyncio
import json
import logging
import os
import ssl
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib import request

import anyio
import httpx2
from agent_skills_core import ErrorKind, SkillError
from agent_skills_core.frames import FRAME_LIMIT
from agent_skills_core.validation import broken_output
from agent_skills_runtime.executors.output import Allowance
from agent_skills_runtime.kinds.lookup import Lookup
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp_types import jsonrpc_message_adapter

from agent_skills_bridges.mcp_in.failures import check_status
from agent_skills_bridges.mcp_in.section import McpConfig

if TYPE_CHECKING:
    from agent_skills_runtime.executors.child import Launch

Lost = Callable[[SkillError], None]
Opener = Callable[[Lost], AbstractAsyncContextManager[Any]]
_GRACE = 0.5
_logger = logging.getLogger("agent_skills.skill")


def opener(lookup: Lookup, settings: Mapping[str, Any], redact: Callable[[str], str]) -> Opener:
    """Settings are the variables of a command, or the headers for a URL."""
    section = lookup.section
    assert isinstance(section, McpConfig)
    texts = {key: value if isinstance(value, str) else json.dumps(value) for key, value in settings.items()}
    if isinstance(section.mcp, str):
        return partial(_http, section.mcp, section, texts)
    argv = section.argv(lookup.config.folder)
    launch = lookup.launch(argv, texts, lambda: [Path(word) for word in argv[1:] if os.path.isfile(word)])  # noqa: PTH113 - never raises
    return partial(_stdio, launch, redact)


@asynccontextmanager
async def _http(url: str, section: McpConfig, settings: Mapping[str, str], lost: Lost) -> AsyncIterator[Any]:
    headers = {key: value.strip() for key, value in settings.items()}
    if token := headers.pop("token", None):
        headers["Authorization"] = f"Bearer {token}"
    address, proxies = httpx2.URL(url), section.egress().proxies
    direct = request.proxy_bypass_environment(address.host, proxies)  # type: ignore[attr-defined]
    trust = ssl.create_default_context() if address.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if section.ca_file:
        trust.load_verify_locations(section.ca_file)
    client = httpx2.AsyncClient(
        headers=headers,
        verify=trust,
        proxy=None if direct else proxies.get(address.scheme) or None,
        trust_env=False,
        timeout=None,  # Each call has its deadline, and the runtime limits how many there are.
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=32, keepalive_expiry=2),
        event_hooks={"response": [check_status]},
    )
    transport = streamable_http_client(
        url, http_client=client, max_sse_event_size=FRAME_LIMIT, keep_open_on_network_error=True
    )
    async with client, transport as streams:
        yield streams


@asynccontextmanager
async def _stdio(launch: "Launch", redact: Callable[[str], str], lost: Lost) -> AsyncIterator[Any]:
    """The SDK's own would start the process itself, without the runtime's limits and lifeline."""
    loop, lines, noise = asyncio.get_running_loop(), asyncio.StreamReader(FRAME_LIMIT), Allowance(20)
    arrived, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, leaving = anyio.create_memory_object_stream[SessionMessage]()

    async def read() -> None:
        try:
            while line := await lines.readline():
                try:
                    message = jsonrpc_message_adapter.validate_json(line.removeprefix(b"\xef\xbb\xbf"), by_name=False)
                except ValueError:
                    if noise.take():
                        text = redact(line.decode(errors="replace")).rstrip()[:4000]
                        _logger.info("%s", text, extra=child.output.fields)
                    await asyncio.sleep(0)
                else:
                    await arrived.send(SessionMessage(message))
        except ValueError:
            return lost(broken_output(f"the server wrote a line of more than {FRAME_LIMIT >> 20} MB"))
        except (anyio.BrokenResourceError, anyio.ClosedResourceError):
            return None
        with anyio.move_on_after(_GRACE):
            await child.exited.wait()
        child.kill("closed its stdout")
        child.output.close()
        _logger.warning(
            "the server of %s %s. Its last output: %s", launch.package, child.ending, child.output.last_line
        )
        return lost(SkillError(ErrorKind.CRASHED, f"the server {child.ending}"))

    async def write() -> None:
        async for each in leaving:
            if not writer.is_closing():
                writer.write(each.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")

    async with AsyncExitStack() as stack:
        for stream in (arrived, incoming, outgoing, leaving):
            stack.callback(stream.close)
        (stdin, ours_out), (ours_in, stdout) = os.pipe(), os.pipe()
        sink = stack.enter_context(os.fdopen(ours_out, "wb", buffering=0))
        source = stack.enter_context(os.fdopen(ours_in, "rb", buffering=0))
        try:
            child = await launch.start(redact=redact, stdin=stdin, stdout=stdout)
        finally:
            os.close(stdin)
            os.close(stdout)
        stack.callback(child.close)
        with anyio.CancelScope(shield=True):
            reader, _ = await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(lines), source)
            writer, _ = await loop.connect_write_pipe(asyncio.Protocol, sink)
        tasks = [asyncio.create_task(read()), asyncio.create_task(write())]
        try:
            yield incoming, outgoing
        finally:
            for task in tasks:
                task.cancel()
            reader.close()
            if not writer.is_closing():
                writer.abort()  # The end of its stdin asks a server to stop.
            with anyio.CancelScope(shield=True), suppress(TimeoutError):
                await asyncio.wait_for(child.exited.wait(), _GRACE)
            child.kill()
            with anyio.move_on_after(_GRACE, shield=True):
                await child.exited.wait()
                await asyncio.wait(tasks)
