"""Planning and making releases."""

import json

import pytest
from agent_skills_workspace.releasing.gate import gate
from agent_skills_workspace.releasing.uv import uv
from agent_skills_workspace.workspace import Workspace

from .release_repo import Repo, small_repo

BASE, APP, ZERO = (f"libs/{name}/src/{name}/__init__.py" for name in ("base", "app", "zero"))


@pytest.fixture
def repo(tmp_path, monkeypatch):
    repo = small_repo(tmp_path, monkeypatch)
    repo.run("release")
    return repo


def test_first_release_takes_the_declared_versions(repo):
    assert repo.pushed() == {"base-v1.0.0", "app-v2.3.0", "zero-v0.4.0"}
    assert repo.git("cat-file", "-t", "base-v1.0.0") == "tag"
    assert repo.run("release") == repo.run("plan") == "Nothing to release.\n"


@pytest.mark.parametrize(
    ("message", "paths", "plan"),
    [
        ("fix(app): paths decide", [BASE], {"base": "1.0.1"}),
        ("feat: a name", ["libs/app/src/app/周报.py"], {"app": "2.4.0"}),
        ("feat!: break", [APP, "libs/base/README.md", "libs/zero/tests/test_it.py"], {"app": "3.0.0"}),
        ("fix: it\nWhy.\nBREAKING CHANGE: gone", [APP, ZERO], {"app": "3.0.0", "zero": "0.5.0"}),
        ("Squash (#1)\r\n\r\n* fix: one thing\r\n\r\n* feat: another thing", [APP], {"app": "2.4.0"}),
        ("refactor: tidy", [APP], {}),
    ],
)
def test_commits_on_shipped_files_decide(repo, message, paths, plan):
    repo.commit(message, *paths)
    assert repo.plan() == plan


def test_merge_title_counts_and_a_branch_older_than_the_tag_too(repo):
    repo.git("switch", "-c", "topic")
    repo.commit("wip", APP)
    repo.commit("fix: early", "libs/base/src/base/other.py")
    repo.git("switch", "main")
    repo.commit("feat: meanwhile", BASE)
    repo.run("release")
    repo.git("-c", "user.name=T", "-c", "user.email=t@example.com", "merge", "topic", "-m", "Merge it\n\nfeat: a thing")
    assert repo.plan()["app"] == "2.4.0"
    assert "- early" in repo.run("plan", "--markdown")
    assert "meanwhile" not in repo.run("plan", "--markdown")


def test_reverted_change_releases_nothing(repo):
    repo.commit("feat: try", APP)
    repo.write(APP, "")
    repo.commit("revert: try")
    assert repo.plan() == {}


def test_moved_member_keeps_its_history(repo):
    repo.commit("feat: before the move", APP)
    repo.git("mv", "libs/app", "libs/moved")
    repo.commit("chore: move")
    assert repo.plan() == {"app": "2.4.0"}


def test_version_raised_by_hand_is_released(repo):
    repo.replace("libs/zero/pyproject.toml", "0.4.0", "1.0.0rc1")
    repo.commit("chore: nearly stable")
    assert repo.run("release") == "Released zero-v1.0.0rc1\n"
    repo.commit("fix: last", ZERO)
    assert repo.plan() == {"zero": "1.0.0"}


def test_release_toml_sets_the_rules(repo):
    options = '[semantic_release.commit_parser_options]\r\nminor_tags = ["add"]\r\npath_filters = ["*", "!tests/*"]'
    repo.write("release.toml", f"\ufeff{options}")
    repo.commit("add: words", "libs/app/README.md", "libs/base/tests/test_it.py")
    assert repo.plan() == {"app": "2.4.0"}
    repo.write("release.toml", "[semantic_release]\nmajor_on_zeor = true")
    assert "major_on_zeor" in repo.run("plan", code=1)


def test_dependants_and_the_lock_follow_a_major(repo):
    uv(repo.root, "lock")
    repo.commit("feat!: drop <b>old</b>", BASE)
    repo.run("release")
    assert {"base-v2.0.0", "app-v2.3.1"} < repo.pushed()
    assert "base>=2.0.0,<3; python_version" in repo.read("libs/app/pyproject.toml")
    changelog = repo.read("libs/base/CHANGELOG.md")
    assert changelog.index("## 2.0.0") < changelog.index(r"drop \<b\>old") < changelog.index("## 1.0.0")
    uv(repo.root, "lock", "--locked")
    assert (repo.git("status", "--porcelain"), repo.plan()) == ("", {})


def test_refused_tag_leaves_both_sides_as_they_were(repo):
    hook = repo.remote / "hooks" / "update"
    hook.write_text('#!/bin/sh\ntest "$1" != refs/tags/app-v2.4.0\n')
    hook.chmod(0o755)
    repo.member("fresh")
    repo.commit("feat: both", APP, BASE)
    before = repo.state(), repo.git("ls-remote", "origin")
    assert "as it was" in repo.run("release", code=1)
    assert (repo.state(), repo.git("ls-remote", "origin")) == before


def test_release_kept_local_is_pushed_by_the_next(repo):
    repo.commit("fix: it", APP)
    repo.run("release", "--no-push")
    assert "app-v2.3.1" not in repo.pushed()
    assert repo.run("release") == "Released app-v2.3.1\n"
    assert "app-v2.3.1" in repo.pushed()


def test_release_needs_a_clean_release_branch_and_a_remote(repo):
    repo.commit("fix: it", APP)
    repo.write("libs/app/src/app/forgotten.py", "")
    assert "forgotten.py" in repo.run("release", code=1)
    repo.commit("fix: add it")
    repo.git("remote", "remove", "origin")
    assert "--no-push" in repo.run("release", code=1)
    repo.git("switch", "-c", "main-topic")
    assert "not made from main-topic" in repo.run("release", code=1)


@pytest.mark.parametrize(("option", "advice"), [("--no-tags", "git fetch --tags"), ("--depth=1", "--unshallow")])
def test_incomplete_clone_is_refused_even_offline(repo, tmp_path, option, advice):
    repo.git("clone", option, repo.remote.as_uri(), tmp_path / "clone")
    clone = Repo(tmp_path / "clone")
    assert advice in clone.run("release", code=1)
    clone.git("remote", "set-url", "origin", tmp_path / "gone")
    assert advice in clone.run("plan", code=1)


def test_undecidable_change_needs_its_trailer(repo):
    def contract(pattern):
        schema = {"type": "object", "properties": {"code": {"type": "string", "pattern": pattern}}}
        skill = {"name": "look", "description": "Look.", "effect": "read", "input_schema": schema, "output_schema": {}}
        repo.write("libs/app/src/app/skill.json", json.dumps({"format": 1, "skills": [skill]}))

    repo.member("app", "2.4.0", more='[project.entry-points.agent_skills]\napp = "app"\n')
    contract(r"^(?=a)(a+)\1$")
    repo.commit("feat: a skill")
    repo.git("tag", "app-v2.4.0")
    contract(r"^(?=aa)(a+)\1$")
    repo.commit("feat: another pattern")
    [failure] = gate(Workspace.find(repo.root))
    assert "Blocked" in repo.run("plan", "--markdown")
    repo.commit("chore: review\n\nContract-Reviewed: something-else")
    assert gate(Workspace.find(repo.root)) == [failure]
    repo.commit("chore: review\n\n" + failure.split('"')[-2])
    assert gate(Workspace.find(repo.root)) == []


def test_asking_for_more_needs_a_major(repo):
    def ask(*hosts):
        manifest = {"format": 1, "permissions": {"network": hosts}, "skills": []}
        repo.write("libs/app/src/app/skill.json", json.dumps(manifest))
        repo.commit("feat: other hosts")

    repo.member("app", "2.4.0", more='[project.entry-points.agent_skills]\napp = "app"\n')
    ask("a.example")
    repo.git("tag", "app-v2.4.0")
    ask("a.example", "b.example")
    [failure] = gate(Workspace.find(repo.root))
    assert "needs a major" in failure
    assert 'now asks for "b.example"' in failure
