"""Which bot speaks, and how it proves that."""

from agent_skills_core import Settings
from pydantic import Field, HttpUrl, SecretStr, ValidationError, field_validator


class LarkSettings(Settings):
    """A custom bot of one group."""

    webhook_url: SecretStr = Field(description="The bot's webhook address. Whoever has it can post.")
    secret: SecretStr | None = Field(default=None, description="The signing secret, if the bot verifies signatures.")

    @field_validator("webhook_url")
    @classmethod
    def _is_a_url(cls, url: SecretStr) -> SecretStr:
        try:
            return SecretStr(str(HttpUrl(url.get_secret_value())))
        except ValidationError:
            raise ValueError(
                "must be the whole address: https://open.larksuite.com/open-apis/bot/v2/hook/..."
            ) from None
