"""Which database, and what callers may do to it."""

from agent_skills_core import Settings
from pydantic import Field, SecretStr, field_validator

SQLITE = "sqlite:///"


class SqlSettings(Settings):
    """The database and the limits on its use."""

    url: SecretStr = Field(description="postgresql://user:password@host/database or sqlite:////absolute/path")
    writable: bool = Field(default=False, description="Turns execute_sql on.")
    allow_schema_changes: bool = Field(default=False, description="Lets execute_sql create, alter and drop too.")
    statement_timeout: float = Field(default=25, gt=0, le=86400, description="Seconds until a statement is cancelled.")
    pool_size: int = Field(default=5, ge=1, le=100, description="The most statements that run at once.")

    @field_validator("url")
    @classmethod
    def _names_a_database(cls, url: SecretStr) -> SecretStr:
        if not url.get_secret_value().startswith(("postgresql://", "postgres://", SQLITE)):
            raise ValueError("must start with postgresql:// or sqlite:///")
        return url
