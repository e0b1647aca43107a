"""The `send_email` skill and its dry run."""

import asyncio
from typing import Annotated

from agent_skills_core import Effect, Output, Provide, SkillContext, skill
from pydantic import Field

from agent_skill_email.mailer import Mailer, open_mailer
from agent_skill_email.message import Email, compose
from agent_skill_email.settings import SmtpSettings


class Receipt(Output):
    """What the server did with the email. An accepted address can still bounce later."""

    message_id: str = Field(description="The Message-ID header.")
    accepted: list[str] = Field(description="The addresses that the server took the email for.")
    rejected: list[str] = Field(description="The addresses that it refused. To try again, send to these alone.")
    reasons: dict[str, str] = Field(description="The server's reply for each refused address.")


class Draft(Output):
    """What would be sent."""

    sender: str
    recipients: list[str]
    subject: str
    attachments: list[str]
    size: int = Field(description="The whole message, in bytes.")


@skill(
    effect=Effect.WRITE,
    timeout=30,
    tags=["email", "notification"],
    examples=[{"to": ["ada@example.com"], "subject": "Build finished", "body": "All tests passed."}],
)
async def send_email(
    email: Email, *, context: SkillContext, settings: SmtpSettings, mailer: Annotated[Mailer, Provide(open_mailer)]
) -> Receipt:
    """Send one email to one or more recipients, as plain text or HTML, with optional file attachments."""
    message = await asyncio.to_thread(compose, email, settings.sender)
    # Stop just before the host would: only the mailer knows whether the message had begun to leave.
    reasons = await mailer.send(message, timeout=context.remaining * 0.95)
    accepted = [recipient.address for recipient in message.recipients if recipient.address not in reasons]
    return Receipt(message_id=message.id, accepted=accepted, rejected=list(reasons), reasons=reasons)


@send_email.preview
def draft_email(email: Email, *, settings: SmtpSettings) -> Draft:
    """Build the message without contacting the server."""
    message = compose(email, settings.sender)
    return Draft(
        sender=settings.sender,
        recipients=[recipient.address for recipient in message.recipients],
        subject=email.subject,
        attachments=[file.name for file in email.attachments],
        size=len(message.content),
    )
