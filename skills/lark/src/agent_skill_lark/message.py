"""What a caller asks to send, and the signed request body made from it."""

import base64
import hmac
import re
import time
from typing import Annotated

from agent_skills_core import ErrorKind, Input, SkillError
from pydantic import Field, SecretStr, StringConstraints
from pydantic_core import to_json

MAX_BODY_BYTES = 20_000
MENTION_TAG = re.compile(r"<(?=[\s/]*at\b)", re.IGNORECASE)

OpenId = Annotated[str, StringConstraints(pattern=r"^ou_[0-9A-Za-z_]{1,64}$")]


class LarkMessage(Input):
    """One message."""

    text: str = Field(
        pattern=r"\S",
        max_length=MAX_BODY_BYTES,
        description="Plain text, not Markdown; under 20 KB as UTF-8. Nothing written here notifies anyone.",
    )
    mentions: list[OpenId] = Field(
        default=[], max_length=100, description="Open IDs (ou_...) of the people to notify. Names do not work."
    )
    mention_all: bool = Field(default=False, description="Notify the whole group. Set it only if the user asked to.")


def render(message: LarkMessage) -> str:
    """Put the mentions first. Lark has no escape for text, so a mention tag in it gets a full-width bracket."""
    people = dict.fromkeys(["all"] * message.mention_all + message.mentions)
    tags = [f'<at user_id="{person}">{person}</at>' for person in people]
    return " ".join([*tags, MENTION_TAG.sub("＜", message.text)])


def encode(text: str, secret: SecretStr | None) -> bytes:
    """Build the request body, signed if there is a secret."""
    signature = sign(secret.get_secret_value().strip()) if secret else {}
    body = to_json({**signature, "msg_type": "text", "content": {"text": text}})
    if len(body) > MAX_BODY_BYTES:
        problem = (
            f"The message takes {len(body):,} bytes, and Lark allows {MAX_BODY_BYTES:,}. Shorten or split the text."
        )
        raise SkillError(ErrorKind.INVALID_INPUT, problem, applied=False)
    return body


def sign(secret: str) -> dict[str, str]:
    """Sign as Lark does: the time and the secret are the key, and the signed message is empty."""
    timestamp = str(int(time.time()))
    digest = hmac.digest(f"{timestamp}\n{secret}".encode(), b"", "sha256")
    return {"timestamp": timestamp, "sign": base64.b64encode(digest).decode()}
