"""Which webhook takes the messages."""

from agent_skills_core import Settings
from pydantic import Field, HttpUrl, SecretStr, ValidationError, field_validator


class SlackSettings(Settings):
    """An incoming webhook of one channel."""

    webhook_url: SecretStr = Field(description="The webhook's address. Whoever has it can post.")

    @field_validator("webhook_url")
    @classmethod
    def _is_a_url(cls, url: SecretStr) -> SecretStr:
        try:
            return SecretStr(str(HttpUrl(url.get_secret_value())))
        except ValidationError:
            raise ValueError("must be the whole address: https://hooks.slack.com/services/...") from None
