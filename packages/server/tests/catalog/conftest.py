"""One `skctl serve` of the folder `world`, with some traffic behind it, and one Chromium. All tests here share them."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

TOKENS = {name: f"{name}-token-0123456789abcdef0123456789" for name in ("admin", "support", "auditor")}
TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"
WORLD = Path(__file__).with_name("world")


def by(name):
    return {"Authorization": f"Bearer {TOKENS[name]}"}


def install_broken_package(folder):
    """A folder for the import path, with the package `billing`, whose module is missing."""
    (record := folder / "site" / "agent_skill_billing-1.0.0.dist-info").mkdir(parents=True, exist_ok=True)
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: agent-skill-billing\nVersion: 1.0.0\n")
    (record / "entry_points.txt").write_text("[agent_skills]\nbilling = agent_skill_billing\n")
    return record.parent


@contextmanager
def serving(folder, *flags):
    """`skctl serve` in `folder`: `.url`, `.link`, `.log`, `.client` (the admin's), `.tokens` and `.by(name)`."""
    log = folder / "serve.log"
    command = [sys.executable, "-m", "skctl", "serve", "--port", "0", "--isolation", "none", "--drain", "1", *flags]
    env = {**os.environ, "SKCTL_TOKEN": TOKENS["admin"], "PYTHONPATH": str(install_broken_package(folder))}
    with log.open("wb") as output:
        process = subprocess.Popen(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 120
        while not (found := re.search(r"catalog: ((http://[^/]+)\S+)\n", log.read_text())):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.02)
        with httpx.Client(base_url=found[2], headers=by("admin"), timeout=60, trust_env=False, verify=False) as client:
            yield SimpleNamespace(url=found[2], link=found[1], log=log, client=client, tokens=TOKENS, by=by)
    finally:
        process.terminate()
        process.wait(60)


def make_traffic(client):
    """Successes, failures, an open breaker, and the runs `status-1`, `status-2` (failed) and `refund-1` (waiting)."""

    def call(name, arguments, caller="admin", **headers):
        return client.post(f"/v1/skills/{name}", json=arguments, headers=by(caller) | headers)

    for number in range(24):
        call("find_order", {"order_id": f"A-{number}"}, "support" if number % 3 else "admin").raise_for_status()
    call("find_order", {"order_id": "admins-own"}, traceparent=f"00-{TRACE}-00f067aa0ba902b7-01")
    call("find_order", {"order_id": "supports-own"}, "support")
    call("echo_markup", {"text": "fail"})
    call("count_stock", {"pause": 0.01})
    for _ in range(12):
        call("track_parcel", {"order_id": "A-1"})
    call("send_status", {"order_id": "A-1001"}, **{"Idempotency-Key": "status-1"}).raise_for_status()
    call("send_status", {"order_id": "B-7"}, **{"Idempotency-Key": "status-2"})
    start_refund(client, "refund-1")


def start_refund(client, run_id):
    """Start a run of `refund_and_notify`, and return it once it waits for approval."""
    headers = {"Idempotency-Key": run_id, "Prefer": "respond-async"}
    client.post("/v1/skills/refund_and_notify", json={"order_id": "A-1001"}, headers=headers).raise_for_status()
    deadline = time.monotonic() + 60
    while (run := client.get(f"/v1/runs/{run_id}").json())["status"] != "waiting":
        assert time.monotonic() < deadline, run
        time.sleep(0.05)
    return run


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """The shared server, as `serving` gives it, with `.start_refund(run_id)` and the `.trace` of one failure."""
    with serving(shutil.copytree(WORLD, tmp_path_factory.mktemp("catalog") / "world")) as site:
        make_traffic(site.client)
        site.start_refund, site.trace = lambda run_id: start_refund(site.client, run_id), TRACE
        yield site


@contextmanager
def running(loop):
    """Playwright's sync API leaves its loop marked as running, which would fail every later async test."""
    asyncio._set_running_loop(loop)
    try:
        yield
    finally:
        asyncio._set_running_loop(None)


@pytest.fixture(scope="session")
def shared_chromium():
    from playwright.sync_api import expect, sync_playwright

    if not (program := shutil.which("chromium")):
        pytest.skip("Chromium is not installed: run .ci/programs")
    expect.set_options(timeout=30_000)
    with running(None):
        playwright = sync_playwright().start()
        browser, loop = playwright.chromium.launch(executable_path=program), asyncio.get_running_loop()
    yield browser, loop
    with running(loop):
        browser.close()
        playwright.stop()


@pytest.fixture
def open_page(site, shared_chromium):
    """`open_page(caller or None, **context_options)`: a blank tab of a new profile. Go on with `page.goto("/#/...")`.

    A console error, an uncaught exception or a CSP violation fails the test. A refusal by the API does not.
    """
    (browser, loop), contexts, faults = shared_chromium, [], []

    def note(message):
        refusal = message.text.startswith("Failed to load resource") and "/v1/" in message.location["url"]
        if message.type == "error" and not refusal:
            faults.append(f"{message.text} ({message.location['url']})")

    def open_page(caller="admin", **options):
        if caller:
            session = site.client.post("/v1/session", json={"token": TOKENS[caller]}).json()["session"]
            stored = [{"name": "agent-skills.session", "value": session}]
            options["storage_state"] = {"cookies": [], "origins": [{"origin": site.url, "localStorage": stored}]}
        contexts.append(context := browser.new_context(base_url=site.url, **options))
        context.on("console", note)
        context.on("weberror", lambda error: faults.append(str(error.error)))
        return context.new_page()

    with running(loop):
        yield open_page
        for context in contexts:
            context.close()
    assert not faults


@pytest.fixture
def page(open_page):
    """A blank tab, signed in as the admin."""
    return open_page()


@pytest.fixture
def own_site():
    """`serving`, for a test that needs a server of its own."""
    return serving
