"""The `send_lark_message` skill and its dry run."""

from agent_skills_core import Effect, Output, skill
from agent_skills_net import Http
from pydantic import Field

from agent_skill_lark.message import LarkMessage, encode, render
from agent_skill_lark.replies import confirm
from agent_skill_lark.settings import LarkSettings

LIMITS = {"rate": ((5, 1), (100, 60)), "max_bytes": 1_000_000}


class Receipt(Output):
    """Lark took the message. It gives no message id."""

    sent: bool = Field(description="Always true: a message that was not sent is an error.")


class Draft(Output):
    """What would be sent."""

    text: str = Field(description="As Lark would get it, with the mentions.")
    signed: bool
    size: int = Field(description="The request body, in bytes.")


@skill(
    effect=Effect.WRITE,
    timeout=30,
    tags=["lark", "feishu", "chat", "notification"],
    examples=[{"text": "Build finished: all tests passed."}, {"text": "Please review.", "mentions": ["ou_7d8a6e6d"]}],
)
async def send_lark_message(message: LarkMessage, *, settings: LarkSettings, http: Http) -> Receipt:
    """Post a text message to a Lark (Feishu, 飞书) group chat, and optionally notify people in it.

    The group is fixed by the host. A message cannot be edited or recalled afterwards.
    """
    body = encode(render(message), settings.secret)
    url = settings.webhook_url.get_secret_value()
    confirm(await http.post(url, content=body, headers={"Content-Type": "application/json"}, extensions=LIMITS))
    return Receipt(sent=True)


@send_lark_message.preview
def draft_lark_message(message: LarkMessage, *, settings: LarkSettings) -> Draft:
    """Build the message without contacting Lark. The signature is left out, since it is good for any text."""
    text = render(message)
    return Draft(text=text, signed=bool(settings.secret), size=len(encode(text, settings.secret)))
