"""Delivery over a small pool of SMTP connections."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from agent_skills_core import ErrorKind, SkillError
from aiosmtplib import SMTP, SMTPException, SMTPNotSupported, SMTPRecipientRefused, SMTPRecipientsRefused

from agent_skill_email.failures import explain, reply
from agent_skill_email.message import Message
from agent_skill_email.settings import SmtpSettings

MAX_CONNECTIONS = 3  # Microsoft 365 allows an account no more.
PROBE_SECONDS = 2


class Mailer:
    """Sends messages. A connection serves one call at a time, and is kept only after a clean delivery."""

    def __init__(self, settings: SmtpSettings) -> None:
        self._settings = settings
        self._slots = asyncio.Semaphore(MAX_CONNECTIONS)
        self._idle: list[SMTP] = []
        try:
            self._tls = None if settings.security == "none" else ssl.create_default_context(cafile=settings.ca_file)
        except OSError as error:
            message = f'Setting "ca_file" must name a PEM file of certificates: {error}'
            raise SkillError(ErrorKind.MISCONFIGURED, message, applied=False) from error

    async def send(self, message: Message, timeout: float) -> dict[str, str]:
        """Deliver the message, and give the server's reason for each address that it refused."""
        data_started = False
        try:
            async with asyncio.timeout(timeout), self._slots, self._connection() as smtp:
                refusals = await send_envelope(smtp, message)
                data_started = True
                await smtp.data(message.content)
        except (SMTPException, OSError) as error:
            raise explain(error, data_started=data_started) from error
        return refusals

    async def close(self) -> None:
        """Say goodbye on each idle connection."""
        idle, self._idle = self._idle, []
        await asyncio.gather(*(smtp.quit(timeout=PROBE_SECONDS) for smtp in idle), return_exceptions=True)
        for smtp in idle:
            smtp.close()

    @asynccontextmanager
    async def _connection(self) -> AsyncIterator[SMTP]:
        smtp = self._idle.pop() if self._idle else self._client()
        try:
            if not await is_alive(smtp):
                smtp.close()
                smtp = self._client()
                await smtp.connect()
                if smtp.is_ehlo_or_helo_needed:
                    await smtp.noop()  # Greets the server, which tells its extensions.
            yield smtp
        except BaseException:  # Cancellation too: the next call must not inherit half a conversation.
            smtp.close()
            raise
        self._idle.append(smtp)

    def _client(self) -> SMTP:
        settings = self._settings
        return SMTP(
            hostname=settings.host,
            port=settings.port,
            use_tls=settings.security == "tls",
            start_tls=settings.security == "starttls",
            tls_context=self._tls,
            username=settings.username or None,
            password=settings.password.get_secret_value() if settings.password else None,
        )


@asynccontextmanager
async def open_mailer(settings: SmtpSettings) -> AsyncIterator[Mailer]:
    """Provide the one mailer that all calls share."""
    mailer = Mailer(settings)
    try:
        yield mailer
    finally:
        await mailer.close()


async def is_alive(smtp: SMTP) -> bool:
    """Ask before reuse, since servers and firewalls drop idle connections, some without a word."""
    with suppress(SMTPException):
        await smtp.rset(timeout=PROBE_SECONDS)
        return True
    return False


async def send_envelope(smtp: SMTP, message: Message) -> dict[str, str]:
    """Name the sender and the recipients. Give the refusals, or raise if nobody is left."""
    options = [f"SIZE={len(message.content)}"] if smtp.supports_extension("size") else []
    if message.needs_utf8:
        if not smtp.supports_extension("smtputf8"):
            raise SMTPNotSupported("SMTPUTF8")
        options += ["SMTPUTF8", "BODY=8BITMIME"]
    await smtp.mail(message.sender.wire_address, options=options, encoding="utf-8")
    refusals = {}
    for recipient in message.recipients:
        try:
            await smtp.rcpt(recipient.wire_address, encoding="utf-8")
        except SMTPRecipientRefused as refusal:
            if not smtp.is_connected:
                raise
            refusals[recipient.address] = refusal
    if len(refusals) == len(message.recipients):
        raise SMTPRecipientsRefused(list(refusals.values()))
    return {address: reply(refusal) for address, refusal in refusals.items()}
