"""Skills that report what they can see, and use up what they are given."""

import os
import subprocess
from pathlib import Path

from agent_skills_core import Effect, File, Input, Output, Settings, skill
from pydantic import Field, SecretStr


class Ask(Input):
    text: str = Field(default="", description=f"config seen: {Path('skills.toml').exists()}")
    file: File | None = None


class Reply(Output):
    text: str


class Account(Settings):
    token: SecretStr | None = None


@skill(effect=Effect.WRITE)
def shell(ask: Ask, *, account: Account) -> Reply:
    given = ask.file.read_bytes() if ask.file else b""
    return Reply(text=subprocess.run(ask.text, shell=True, input=given, capture_output=True).stdout.decode().strip())


@skill(effect=Effect.WRITE)
def spend(ask: Ask) -> Reply:
    while ask.text == "cpu":
        pass
    if ask.text == "signal":
        os.kill(os.getpid(), 9)
    return Reply(text=str(len(bytearray(1 << 30))))
