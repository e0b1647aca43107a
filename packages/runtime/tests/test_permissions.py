import json
import tomllib
from dataclasses import asdict, replace

import pytest
from agent_skills_runtime import Runtime
from agent_skills_runtime.permissions import review
from agent_skills_runtime.report import Refusal
from agent_skills_runtime.succession import judge

FIELDS = {"host": {}, "port": {}, "root": {"format": "path"}, "on": {"default": False}, "url": {"writeOnly": True}}


@pytest.fixture
def load(tmp_path):
    """A command package that asks for something, and the config that it is under."""

    def load(asked, version="1.0.0", **table):
        skill = {"name": "a", "effect": "read", "input_schema": {"type": "object"}, "output_schema": {"type": "object"}}
        skill["settings_schema"] = {"type": "object", "properties": FIELDS}
        manifest = {"format": 1, "version": version, "command": ["true"], "protocol": "one-shot", "skills": [skill]}
        (tmp_path / "mine").mkdir(exist_ok=True)
        (tmp_path / "mine/skill.json").write_text(json.dumps(manifest | {"permissions": asked}))
        table["command"] = str(tmp_path / "mine")
        runtime = Runtime([], config={"state": str(tmp_path / "state"), "package": {"mine": table}})
        return runtime.packages[0], runtime.config

    return load


@pytest.mark.parametrize(
    ("entry", "settings", "granted", "expected"),
    [
        ("public", {}, [], ("public", "not granted")),
        ("public", {}, ["public"], ("public", "granted")),
        ("a.example:443", {}, ["*.example"], ("a.example:443", "granted")),
        ("a.example:443", {}, ["a.example:80"], ("a.example:443", "not granted")),
        ("a.example:443", {}, ["public"], ("a.example:443", "granted if public")),
        ("{host}:{port}", {"host": "::1", "port": 25}, ["public"], ("[::1]:25", "not granted")),
        ("{host}:{port}", {"host": "127.0.0.1"}, ["127.0.0.0/8:25"], ("127.0.0.1", "granted")),
        ("{host}", {}, [], (None, "unknown")),
        ("{url}", {"url": "postgresql://me:hush@db/shop"}, [], ("db:5432", "not granted")),
        ("{url}", {"url": "postgresql://hush:12/34@db/shop"}, [], (None, "unknown")),
        ("{url}", {"url": "hush"}, [], (None, "unknown")),
        ("{url}", {"url": {"file": "/no/such/file"}}, [], (None, "unknown")),
        ("{host}:{url}", {"host": "db", "url": "x://hush"}, [], (None, "unknown")),
    ],
)
def test_a_host_is_set_against_the_grants_and_no_secret_is_told(load, entry, settings, granted, expected):
    result = review(*load({"network": [entry]}, settings=settings, network=granted))
    assert [(need.target, need.status) for need in result.needs] == [expected]
    assert "hush" not in str(asdict(result))


def test_the_lines_grant_the_rest_and_keep_what_was_granted(load, tmp_path):
    asked = {"network": ["{url}", "a.example"], "read": ["{url}/.."], "write": ["{root}", "{url}/.. if {on}"]}
    for name in ("db", "out"):
        (tmp_path / name).mkdir()
    table = {"settings": {"url": f"sqlite:///{tmp_path}/db/a.db", "root": f"{tmp_path}/out"}, "network": ["b.example"]}
    lines = tomllib.loads("\n".join(review(*load(asked, **table)).lines))
    paths = {"read": [f"{tmp_path}/db"], "write": [f"{tmp_path}/out"]}
    assert lines == {"isolation": "sandbox", "network": ["b.example", "a.example"], **paths}
    after = review(*load(asked, **table | lines))
    assert ([need.status for need in after.needs], after.lines) == (["granted"] * 3, [])


def test_a_swap_to_a_version_that_asks_for_more_needs_a_major(load):
    old, _ = load(None)
    new, _ = load({"network": ["public"]}, "1.1.0")
    refusal = judge(old, new, rollback=False)
    assert isinstance(refusal, Refusal)
    assert 'permissions.network: The package now asks for "public"' in refusal.reason
    assert not isinstance(judge(old, replace(new, version="2.0.0"), rollback=False), Refusal)
