"""Which folder the skills may touch."""

from pathlib import Path

from agent_skills_core import ErrorKind, Settings, SkillError
from pydantic import Field, field_validator


class FilesSettings(Settings):
    """The folder, and the largest file that moves whole."""

    root: Path = Field(description="The only folder that callers can read, list and write.")
    max_bytes: int = Field(default=100_000_000, gt=0, description="The largest file to write, or to return whole.")

    @field_validator("root", mode="before")
    @classmethod
    def _is_named(cls, root: object) -> object:
        if root == "":  # As a path it would mean the working folder.
            raise ValueError("name a folder")
        return root

    def check_size(self, size: int) -> None:
        """Refuse a file that is too large to move whole."""
        if size > self.max_bytes:
            message = f"the file has {size:,} bytes, and the host's max_bytes allows {self.max_bytes:,}"
            raise SkillError(ErrorKind.INVALID_INPUT, message, applied=False)
