"""Security, connection reuse, and what a failure says about whether the mail went out."""

import asyncio
import socket

import pytest
from agent_skill_email import mailer
from agent_skills_core import ErrorKind, SkillError

MAIL = {"to": ["ada@example.com"], "subject": "Hello", "body": "Hi"}
LOGIN = {"username": "robot", "password": "s3cret"}

pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data is deprecated", "ignore:Requiring AUTH while not")


async def failure(harness, **fields):
    async with harness:
        with pytest.raises(SkillError) as caught:
            await harness.call(MAIL | fields)
    return caught.value


@pytest.mark.parametrize("security", ["starttls", "tls"])
async def test_logs_in_once_over_verified_tls(start_server, security):
    server = await start_server(security, auth_required=True)
    async with server.harness(**LOGIN) as harness:
        await harness.call(MAIL)
        await harness.call(MAIL)
    assert [envelope.encrypted for envelope in server.envelopes] == [True, True]
    assert (server.logins, len(server.connections), server.quits) == ([(b"robot", b"s3cret")], 1, 1)


@pytest.mark.parametrize("security", ["starttls", "tls"])
@pytest.mark.parametrize(("certified", "settings"), [("127.0.0.1", {"ca_file": None}), ("other.example", {})])
async def test_untrusted_certificate_gets_no_password(start_server, security, certified, settings):
    server = await start_server(security, certified)
    error = await failure(server.harness(**LOGIN, **settings))
    assert (error.kind, error.applied, server.logins) == (ErrorKind.MISCONFIGURED, False, [])
    assert "certificate" in error.message


async def test_default_never_falls_back_to_plain_text(server):
    del server.settings["security"]
    error = await failure(server.harness(**LOGIN))
    assert (error.kind, error.applied, server.logins, server.envelopes) == (ErrorKind.MISCONFIGURED, False, [], [])
    assert "STARTTLS" in error.message


@pytest.mark.parametrize("login", [{}, {"username": "robot", "password": "wrong-word"}])
async def test_missing_or_wrong_login_is_an_auth_error(start_server, login):
    server = await start_server("starttls", auth_required=True)
    error = await failure(server.harness(**login))
    assert (error.kind, error.applied) == (ErrorKind.UPSTREAM_AUTH, False)
    assert "wrong-word" not in error.message


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"username": "robot"}, "password"),
        ({"sender": "a\nb <a@example.com>"}, "sender"),
        ({"security": "tls", "ca_file": "missing.pem"}, "ca_file"),
        ({"security": "tls"}, "security"),
    ],
)
async def test_bad_setting_is_named(server, settings, named):
    error = await failure(server.harness(**settings))
    assert (error.kind, error.applied) == (ErrorKind.MISCONFIGURED, False)
    assert named in error.message


async def test_partly_refused_mail_reaches_the_rest(server):
    server.faults = {"gone@example.com": "550 No such user", "full@example.com": "452 Mailbox full"}
    async with server.harness() as harness:
        receipt = await harness.call(MAIL | {"cc": ["gone@example.com"], "bcc": ["full@example.com"]})
    assert receipt.accepted == server.envelopes[0].rcpt_tos == ["ada@example.com"]
    assert receipt.rejected == ["gone@example.com", "full@example.com"]
    assert receipt.reasons["gone@example.com"] == "550 No such user"


@pytest.mark.parametrize(
    ("step", "fault", "kind", "applied"),
    [
        ("MAIL", "550 Not you", ErrorKind.REJECTED, False),
        ("MAIL", "421 Closing", ErrorKind.UNAVAILABLE, False),
        ("MAIL", "drop", ErrorKind.UNAVAILABLE, False),
        ("ada@example.com", "550 No such user", ErrorKind.REJECTED, False),
        ("ada@example.com", "450 Greylisted", ErrorKind.UNAVAILABLE, False),
        ("ada@example.com", "421 Closing", ErrorKind.UNAVAILABLE, False),
        ("ada@example.com", "drop", ErrorKind.UNAVAILABLE, False),
        ("DATA", "554 Spam", ErrorKind.REJECTED, False),
        ("DATA", "451 Later", ErrorKind.UNAVAILABLE, False),
        ("DATA", "drop", ErrorKind.UNAVAILABLE, None),
        ("DATA", "not a reply", ErrorKind.UNAVAILABLE, None),
    ],
)
async def test_failure_says_whether_the_mail_may_have_gone(server, step, fault, kind, applied):
    server.faults[step] = fault
    async with server.harness() as harness:
        with pytest.raises(SkillError) as caught:
            await harness.call(MAIL)
        assert (caught.value.kind, caught.value.applied) == (kind, applied)
        assert len(server.envelopes) == (applied is None)
        assert (await harness.call(MAIL)).accepted == MAIL["to"]


@pytest.mark.parametrize(("step", "applied"), [("MAIL", False), ("DATA", None)])
async def test_timeout_says_whether_the_mail_may_have_gone(server, step, applied, monkeypatch):
    server.faults[step] = "hang"
    async with server.harness() as harness:
        call = asyncio.create_task(harness.call(MAIL))
        await server.hanging.wait()
        loop = asyncio.get_running_loop()
        monkeypatch.setattr(loop, "time", lambda now=loop.time: now() + 30)
        with pytest.raises(SkillError) as caught:
            await call
    assert (caught.value.kind, caught.value.applied) == (ErrorKind.TIMEOUT, applied)


async def test_closed_port_sent_nothing(server):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        error = await failure(server.harness(port=unused.getsockname()[1]))
    assert (error.kind, error.applied) == (ErrorKind.UNAVAILABLE, False)


@pytest.mark.parametrize(
    ("options", "fields", "named"),
    [
        ({"enable_SMTPUTF8": False}, {"to": ["zoë@example.com"]}, "SMTPUTF8"),
        ({"data_size_limit": 1000}, {"body": "x" * 2000}, "552"),
    ],
)
async def test_mail_beyond_the_server_is_rejected(start_server, options, fields, named):
    server = await start_server(**options)
    error = await failure(server.harness(), **fields)
    assert (error.kind, error.applied) == (ErrorKind.REJECTED, False)
    assert named in error.message


@pytest.mark.parametrize("fault", ["drop", "hang", "421 Idle too long", "502 No"])
async def test_stale_connection_is_replaced(server, fault, monkeypatch):
    monkeypatch.setattr(mailer, "PROBE_SECONDS", 0.05)
    async with server.harness() as harness:
        await harness.call(MAIL)
        server.faults["RSET"] = fault
        await harness.call(MAIL)
    assert (len(server.envelopes), len(server.connections)) == (2, 2)


async def test_concurrent_calls_share_a_few_connections_without_mixing(server):
    addresses = [f"user{number}@example.com" for number in range(30)]
    async with server.harness() as harness:
        receipts = await asyncio.gather(*(harness.call(MAIL | {"to": [address]}) for address in addresses))
    arrived = zip(server.messages, server.envelopes, strict=True)
    assert {message["Message-ID"]: envelope.rcpt_tos for message, envelope in arrived} == {
        receipt.message_id: [address] for receipt, address in zip(receipts, addresses, strict=True)
    }
    assert len(server.envelopes) == 30
    assert len(server.connections) <= mailer.MAX_CONNECTIONS


async def test_cancelled_calls_leave_nothing_behind(server):
    async with server.harness() as harness:
        for _ in range(mailer.MAX_CONNECTIONS + 1):
            server.faults["slow@example.com"] = "hang"
            server.hanging.clear()
            call = asyncio.create_task(harness.call(MAIL | {"to": ["early@example.com", "slow@example.com"]}))
            await server.hanging.wait()
            call.cancel()
            with pytest.raises(asyncio.CancelledError):
                await call
        await harness.call(MAIL)
    assert [envelope.rcpt_tos for envelope in server.envelopes] == [["ada@example.com"]]
