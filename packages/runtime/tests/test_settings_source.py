from pathlib import Path

import pytest
from agent_skills_core import Effect, Input, Output, Settings, SkillError, skill
from agent_skills_core.manifest import Manifest
from agent_skills_runtime.settings import SettingsSource


class Own(Settings):
    token: str


@skill(effect=Effect.READ)
def login(ask: Input, *, own: Own) -> Output:
    return Output()


def test_a_secret_file_is_pinned_by_its_first_successful_read():
    source = SettingsSource("p", Manifest.of([login]), {"token": {"file": "token"}}, Path.cwd(), [])
    with pytest.raises(SkillError, match="cannot read token"):
        source()
    Path("token").write_text("old")
    assert source() == {"token": "old"}
    Path("token").write_text("new")
    assert source() == {"token": "old"}
