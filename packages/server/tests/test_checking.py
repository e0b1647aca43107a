import shutil
from pathlib import Path

import pytest
from agent_skills_runtime import ConfigError
from agent_skills_server.rollout.checking import check_config, check_names


@pytest.fixture
def check(tmp_path):
    shutil.copytree(Path(__file__).parents[3] / "examples/commands/slugs", tmp_path / "slugs")

    def check(more):
        (tmp_path / "skills.toml").write_text(f'[package.slugs]\ncommand = "slugs"\n{more}')
        check_names(check_config(tmp_path / "skills.toml"))

    return check


def test_a_setting_is_checked_by_name_and_never_read(check):
    check('settings = { separator = { file = "/nowhere" } }')
    with pytest.raises(ConfigError, match='did you mean "separator"'):
        check('settings = { seperator = "_" }')


def test_skill_names_are_checked_only_when_every_manifest_is_at_hand(check):
    check("[skill.make_slug]\n[package.off]\nenabled = false")
    check("[skill.remote]\n[package.only_on_servers]")
    with pytest.raises(ConfigError, match='did you mean "make_slug"'):
        check("[skill.make_slog]")
