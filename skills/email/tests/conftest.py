"""A real SMTP server on loopback, which a test can make refuse, hang or hang up."""

import asyncio
import ssl
from contextlib import AsyncExitStack
from email import message_from_string, policy

import pytest
import trustme
from agent_skill_email import send_email
from agent_skills_core.testing import Harness
from aiosmtpd.smtp import SMTP, AuthResult


class Server:
    """Records envelopes. `faults` maps a command or a recipient to a reply, "hang" or "drop"; each is used once."""

    def __init__(self):
        self.settings = {}
        self.envelopes = []
        self.connections = []
        self.logins = []
        self.faults = {}
        self.hanging = asyncio.Event()
        self.quits = 0

    @property
    def messages(self):
        return [message_from_string(each.content.decode(), policy=policy.default) for each in self.envelopes]

    def harness(self, timeout=30, **settings):
        return Harness(send_email, settings=self.settings | settings, timeout=timeout)

    def authenticate(self, smtp, session, envelope, mechanism, credentials):
        self.logins.append(tuple(credentials))
        return AuthResult(success=credentials.password == b"s3cret", handled=False)

    async def answer(self, smtp, step):
        fault = self.faults.pop(step, "250 OK")
        if fault == "drop":
            smtp.transport.abort()
        if fault == "hang":
            self.hanging.set()
            await asyncio.Event().wait()
        return fault

    async def handle_MAIL(self, smtp, session, envelope, address, options):
        envelope.mail_from, envelope.mail_options = address, options
        return await self.answer(smtp, "MAIL")

    async def handle_RCPT(self, smtp, session, envelope, address, options):
        if address not in self.faults:
            envelope.rcpt_tos.append(address)
        return await self.answer(smtp, address)

    async def handle_DATA(self, smtp, session, envelope):
        if not self.faults.get("DATA", "").startswith(("4", "5")):
            envelope.encrypted = smtp.transport.get_extra_info("ssl_object") is not None
            self.envelopes.append(envelope)
        return await self.answer(smtp, "DATA")

    async def handle_RSET(self, smtp, session, envelope):
        return await self.answer(smtp, "RSET")

    async def handle_QUIT(self, smtp, session, envelope):
        self.quits += 1
        return "221 Bye"


@pytest.fixture(scope="session")
def authority():
    return trustme.CA()


@pytest.fixture
async def start_server(authority, tmp_path):
    """Start a server with the given security; other options go to aiosmtpd."""
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")

    async def start(security="none", certified="127.0.0.1", **options):
        server = Server()
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(certified).configure_cert(tls)
        options = {"enable_SMTPUTF8": True, "auth_require_tls": security == "starttls", **options}

        def connect():
            upgrade = tls if security == "starttls" else None
            smtp = SMTP(server, hostname="test", tls_context=upgrade, authenticator=server.authenticate, **options)
            server.connections.append(smtp)
            return smtp

        loop = asyncio.get_running_loop()
        listener = await loop.create_server(connect, "127.0.0.1", 0, ssl=tls if security == "tls" else None)
        stack.callback(listener.close)
        stack.push_async_callback(hang_up, server)
        server.settings = {
            "host": "127.0.0.1",
            "port": listener.sockets[0].getsockname()[1],
            "security": security,
            "sender": "Robot <robot@example.com>",
            "ca_file": tmp_path / "ca.pem",
        }
        return server

    async with AsyncExitStack() as stack:
        yield start


async def hang_up(server):
    for smtp in server.connections:
        if smtp.transport:
            smtp.transport.abort()
    await asyncio.sleep(0)


@pytest.fixture
async def server(start_server):
    return await start_server()
