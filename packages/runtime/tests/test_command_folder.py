"""What a command's folder may hold, and how a command that runs once for each call is stopped."""

import asyncio
import json
import os

import pytest
from agent_skills_core.manifest import ManifestError
from agent_skills_runtime import Config, ConfigError, Runtime
from agent_skills_runtime.kinds import snapshot as copies
from agent_skills_runtime.kinds.command_manifest import read

OBJECT = {"type": "object"}
SKILL = {"name": "go", "description": "Go.", "effect": "read", "input_schema": OBJECT, "output_schema": OBJECT}
posix = pytest.mark.skipif(os.name == "nt", reason="it needs sh and links")


def manifest(skill=None, **keys):
    program = {"format": 1, "version": "1.0.0", "protocol": "one-shot", "command": ["sh", "main.sh"]}
    return json.dumps(program | {"skills": [SKILL | (skill or {})]} | keys).encode()


def host(tmp_path, content, script="echo {}", folder="tool"):
    (tmp_path / "tool").mkdir()
    (tmp_path / "tool/skill.json").write_bytes(content)
    (tmp_path / "tool/main.sh").write_text(script)
    return Runtime(config=Config.parse({"package": {"tool": {"command": folder}}}, tmp_path / "skills.toml"))


FAULTS = {
    "larger than 1 MB": manifest() + b" " * (1 << 20),
    "Save it as UTF-8": manifest().decode().encode("utf-16"),
    "one JSON object": b"[]",
    "it lists none": manifest(skills=[]),
    'needs "type": "object"': manifest({"output_schema": {"type": "array"}}),
    "anyOf[1].requird: unknown key": manifest({"input_schema": OBJECT | {"anyOf": [{}, {"requird": ["a"]}]}}),
}


@pytest.mark.parametrize("reason", FAULTS)
def test_a_manifest_that_cannot_be_used_says_why(tmp_path, reason):
    (tmp_path / "skill.json").write_bytes(FAULTS[reason])
    with pytest.raises(ManifestError) as raised:
        read(tmp_path / "skill.json")
    assert reason in str(raised.value)


def test_an_object_is_closed_unless_it_combines_schemas(tmp_path):
    plain = OBJECT | {"properties": {"a": {"type": "string"}}}
    combined = plain | {"anyOf": [{"required": ["a"]}, {"required": ["b"]}]}
    schema = OBJECT | {"properties": {"plain": plain, "combined": combined}}
    (tmp_path / "skill.json").write_bytes(manifest({"input_schema": schema, "examples": [{"input": {}}]}))
    fields = read(tmp_path / "skill.json")[0].skills[0].input_schema["properties"]
    assert fields == {"plain": plain | {"additionalProperties": False}, "combined": combined}


@pytest.mark.parametrize(
    ("folder", "command", "reason"),
    [
        ("tool/main.sh", ["sh"], "is not a folder"),
        (".", ["sh"], "skill.json is missing"),
        ("tool", ["sh", "a\0"], "NUL character"),
        ("tool", ["sh", "../shared.sh"], "../shared.sh is outside"),
    ],
)
def test_a_command_that_cannot_run_from_its_copy_is_not_loaded(tmp_path, folder, command, reason):
    (tmp_path / "shared.sh").touch()
    with pytest.raises(ConfigError, match=reason):
        host(tmp_path, manifest(command=command), folder=folder)


@posix
async def test_closing_a_package_ends_its_running_command_and_starts_no_other(tmp_path):
    mark = tmp_path / "started"
    async with host(tmp_path, manifest(), f"echo yes > '{mark}'; exec sleep 600") as runtime:
        call = asyncio.create_task(runtime.run("go", {}, retries=0))
        while not call.done() and not mark.exists():
            await asyncio.sleep(0.005)
        await next(package for package in runtime.packages if package.name == "tool").executor.aclose()
        assert "was stopped with the runtime" in str((await call).error)
        late = (await runtime.run("go", {}, retries=0)).error
        assert (late.kind, late.applied) == ("unavailable", False)


@posix
async def test_input_larger_than_a_pipe_arrives_whole(tmp_path):
    arguments = {"text": "x" * 300_000}
    async with host(tmp_path, manifest(), "sed -n 2p") as runtime:
        assert (await runtime.run("go", arguments)).data == arguments


@posix
def test_a_copy_follows_links_once_and_leaves_out_clutter(tmp_path):
    folder = tmp_path / "tool"
    for file in ("tool/lib/a", "tool/.git/HEAD", "shared/b"):
        (tmp_path / file).parent.mkdir(parents=True)
        (tmp_path / file).write_text(file)
    (folder / "linked").symlink_to(tmp_path / "shared")
    (folder / "lib/loop").symlink_to(folder)
    copy = copies.snapshot(folder, tmp_path / "state")
    (tmp_path / "shared/b").write_text("edited")
    held = {str(path.relative_to(copy)): path.read_text() for path in copy.rglob("*") if path.is_file()}
    assert held == {"lib/a": "tool/lib/a", "linked/b": "shared/b"}
    assert copies.snapshot(folder, tmp_path / "state") != copy
    assert copy.is_dir(), "a fresh copy may be about to be held"


def test_a_folder_past_the_size_limit_is_not_copied(tmp_path, monkeypatch):
    monkeypatch.setattr(copies, "SIZE_LIMIT", 5)
    for name in "ab":
        (tmp_path / name).write_text("123")
    with pytest.raises(ManifestError, match="Keep the command's data outside"):
        copies.snapshot(tmp_path, tmp_path / "state")
    assert not (tmp_path / "state").exists()


async def test_it_was_updated_when_its_newest_file_was(tmp_path):
    async with host(tmp_path, manifest()) as runtime:
        [package] = (package for package in runtime.packages if package.name == "tool")
        assert package.updated == max(file.stat().st_mtime for file in (tmp_path / "tool").iterdir())
