"""What a caller asks to send, and the text that Slack gets."""

import html
from typing import Annotated

from agent_skills_core import ErrorKind, Input, SkillError
from pydantic import Field, StringConstraints

MAX_CHARACTERS = 40_000  # Slack cuts off the rest without a word.

SlackId = Annotated[str, StringConstraints(pattern=r"^[UWS][0-9A-Z]{2,30}$")]


class SlackMessage(Input):
    """One message."""

    text: str = Field(
        pattern=r"\S",
        max_length=MAX_CHARACTERS,
        description="The message. Slack shows *bold*, _italic_ and `code`; other Markdown does not work. "
        "Write a link as its bare URL. Nothing written here notifies anyone.",
    )
    mentions: list[SlackId] = Field(
        default=[],
        max_length=100,
        description="IDs of the members (U... or W...) or user groups (S...) to notify. Names do not work.",
    )
    mention_all: bool = Field(default=False, description="Notify the whole channel. Set it only if the user asked to.")


def render(message: SlackMessage) -> str:
    """Put the mentions first, and escape the three characters with which text could make a mention or hide a link."""
    people = [f"<!subteam^{each}>" if each[0] == "S" else f"<@{each}>" for each in dict.fromkeys(message.mentions)]
    text = " ".join(["<!channel>"] * message.mention_all + people + [html.escape(message.text, quote=False)])
    if len(text) > MAX_CHARACTERS:
        problem = f"With mentions and escapes the text has {len(text):,} characters; Slack allows {MAX_CHARACTERS:,}."
        raise SkillError(ErrorKind.INVALID_INPUT, f"{problem} Shorten or split it.", applied=False)
    return text
