"""Which server sends the mail, and as whom."""

from pathlib import Path
from typing import Literal, Self

from agent_skills_core import Settings
from pydantic import Field, SecretStr, model_validator

from agent_skill_email.headers import Address


class SmtpSettings(Settings):
    """The SMTP server and the account on it."""

    host: str = Field(min_length=1, description="The SMTP server's name.")
    port: int | None = Field(default=None, ge=1, le=65535, description="By default 587, 465 or 25, by security.")
    security: Literal["starttls", "tls", "none"] = Field(default="starttls", description="The encryption.")
    username: str | None = Field(default=None, description="The login, if the server wants one.")
    password: SecretStr | None = Field(default=None, description="The login's password.")
    sender: Address = Field(description="The From address, with or without a name.")
    ca_file: Path | None = Field(default=None, description="PEM authorities to trust in place of the system's.")

    @model_validator(mode="after")
    def _login_is_whole(self) -> Self:
        if bool(self.username) != bool(self.password):
            raise ValueError("set both username and password, or neither")
        return self
