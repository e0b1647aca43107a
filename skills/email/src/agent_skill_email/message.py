"""What a caller asks to send, and the MIME message made from it."""

from dataclasses import dataclass
from email.message import MIMEPart
from email.policy import SMTPUTF8
from email.utils import formatdate, make_msgid
from typing import Self

from agent_skills_core import File, Input
from pydantic import Field, field_validator, model_validator

from agent_skill_email.headers import Address, Line, Mailbox, address_header, attachment_header, one_line, text_header

# Headers arrive encoded and must stay so: the standard library would decode a `=?...?=` in a caller's text.
POLICY = SMTPUTF8.clone(cte_type="7bit", refold_source="none")
MAX_TEXT = 10_000_000
MAX_ATTACHED_BYTES = 100_000_000


class Email(Input):
    """One email."""

    to: list[Address] = Field(min_length=1, description="Recipients: ada@example.com or Ada <ada@example.com>.")
    cc: list[Address] = Field(default=[], description="Recipients of a copy.")
    bcc: list[Address] = Field(default=[], description="Recipients whom the others do not see.")
    reply_to: Address | list[Address] = Field(default=[], description="Where replies go, if not to the sender.")
    subject: Line = Field(description="One line.")
    body: str | None = Field(default=None, max_length=MAX_TEXT, description="The message as plain text.")
    html: str | None = Field(default=None, max_length=MAX_TEXT, description="The message as HTML.")
    attachments: list[File] = Field(default=[], description="Files to attach.")

    @field_validator("attachments")
    @classmethod
    def _can_be_attached(cls, files: list[File]) -> list[File]:
        for file in files:
            one_line(file.name)
        if sum(file.size for file in files) > MAX_ATTACHED_BYTES:
            raise ValueError(f"must be at most {MAX_ATTACHED_BYTES // 10**6} MB in all; send a link instead")
        return files

    @model_validator(mode="after")
    def _has_content(self) -> Self:
        if self.body is None and self.html is None and not self.attachments:
            raise ValueError("give a body, html or attachments")
        return self


@dataclass(frozen=True)
class Message:
    """An email that is ready for a server."""

    id: str
    sender: Mailbox
    recipients: list[Mailbox]
    needs_utf8: bool
    content: bytes


def compose(email: Email, sender: str) -> Message:
    """Build the message. Bcc recipients are named only in the envelope, and nobody is named there twice."""
    author = Mailbox.parse(sender)
    replies = [email.reply_to] if isinstance(email.reply_to, str) else email.reply_to
    to, cc, bcc, reply_to = (list(map(Mailbox.parse, texts)) for texts in (email.to, email.cc, email.bcc, replies))
    message_id = make_msgid(domain=author.wire_address.partition("@")[2])

    mime = MIMEPart(POLICY)
    for name, mailboxes in {"From": [author], "To": to, "Cc": cc, "Reply-To": reply_to}.items():
        if mailboxes:
            mime.set_raw(name, address_header(mailboxes))
    mime.set_raw("Subject", text_header(email.subject))
    mime.set_raw("Date", formatdate(localtime=True))
    mime.set_raw("Message-ID", message_id)
    mime.set_raw("MIME-Version", "1.0")

    if email.html and not email.body:
        mime.set_content(email.html, subtype="html")
    else:
        mime.set_content(email.body or "")
        if email.html:
            mime.add_alternative(email.html, subtype="html")
    if email.attachments:
        mime.make_mixed()
    for file in email.attachments:
        mime.attach(attachment(file))

    recipients = {mailbox.wire_address: mailbox for mailbox in to + cc + bcc}
    needs_utf8 = not all(mailbox.wire_address.isascii() for mailbox in [author, *to, *cc, *bcc, *reply_to])
    return Message(message_id, author, list(recipients.values()), needs_utf8, mime.as_bytes())


def attachment(file: File) -> MIMEPart:
    """Wrap a file so that it arrives byte for byte."""
    maintype, _, subtype = file.media_type.partition("/")
    if maintype in ("message", "multipart"):  # MIME forbids base64 for these.
        maintype, subtype = "application", "octet-stream"
    part = MIMEPart(POLICY)
    part.set_content(file.read_bytes(), maintype, subtype, params={"charset": "utf-8"} if maintype == "text" else {})
    part.set_raw("Content-Disposition", attachment_header(file.name))
    return part
