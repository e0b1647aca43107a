"""The `send_slack_message` skill and its dry run."""

from agent_skills_core import Effect, Output, skill
from agent_skills_net import Http
from pydantic import Field

from agent_skill_slack.message import SlackMessage, render
from agent_skill_slack.replies import confirm
from agent_skill_slack.settings import SlackSettings

LIMITS = {"rate": ((1, 1),), "max_bytes": 1_000_000}
# A bare @here must notify nobody. To unfurl a link Slack fetches it, which would hand its query to a stranger.
INERT = {"link_names": False, "unfurl_links": False, "unfurl_media": False}


class Receipt(Output):
    """Slack took the message. A webhook gives no message id."""

    sent: bool = Field(description="Always true: a message that was not sent is an error.")


class Draft(Output):
    """What would be sent."""

    text: str = Field(description="As Slack would get it: escaped, with the mentions.")


@skill(
    effect=Effect.WRITE,
    timeout=30,
    tags=["slack", "chat", "notification"],
    examples=[{"text": "Build finished: all tests passed."}, {"text": "Please review.", "mentions": ["U012AB3CD"]}],
)
async def send_slack_message(message: SlackMessage, *, settings: SlackSettings, http: Http) -> Receipt:
    """Post a text message to a Slack channel, and optionally notify people in it.

    The channel is fixed by the host. A message cannot be edited or deleted afterwards.
    """
    url = settings.webhook_url.get_secret_value()
    confirm(await http.post(url, json={"text": render(message), **INERT}, extensions=LIMITS))
    return Receipt(sent=True)


@send_slack_message.preview
def draft_slack_message(message: SlackMessage) -> Draft:
    """Build the message without contacting Slack."""
    return Draft(text=render(message))
