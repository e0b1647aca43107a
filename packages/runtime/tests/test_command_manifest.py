"""A command's hand-written manifest, and the copy of its folder."""

import json
import os
from pathlib import Path

import pytest
from agent_skills_core.manifest import ManifestError
from agent_skills_runtime import ConfigError, Runtime
from agent_skills_runtime.kinds.command_manifest import read
from agent_skills_runtime.kinds.snapshot import hold, snapshot

EXAMPLE = Path(__file__).parents[3] / "examples/commands/word_count/skill.json"


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ('"protocol"', '"protocl"', 'protocl: unknown key (did you mean "protocol"?)'),
        ('"effect"', '"Effect"', 'skills[0].Effect: unknown key (did you mean "effect"?)'),
        ('"minimum"', '"minimun"', 'min_length.minimun: unknown key (did you mean "minimum"?)'),
        ('["text"]', '["txet"]', 'did you mean "text"'),
        ('"default": 1', '"default": 0', "min_length.default: it is less than"),
        ('"string"', '"str"', "input_schema: properties.text.type"),
        ('"type": "string"', '"$ref": "other.json"', "other.json"),
        ('["perl", "main.pl"]', '"perl main.pl"', "write a list"),
        ('"one-shot"', '"cold"', "'warm' or 'one-shot'"),
        ('"1.0.0"', '"latest"', "version"),
        ('"format": 1', '"format": 2, "new": 1', "Upgrade"),
        ('"read"', '"read", "stream": true', "a one-shot command cannot"),
        ('"read"', '"write", "cache_ttl": 5', "can be cached"),
        ('"read"', '"read", "examples": [{"input": {}}]', "examples[0].input: text: Field required"),
        ('"read",', '"read"', "not valid JSON"),
        ('"read"', '"write", "effect": "read"', 'the key "effect" appears twice'),
        ('"effect"', '// "effect"', "Remove the comment"),
    ],
)
def test_a_slip_is_refused_with_its_place(tmp_path, old, new, reason):
    (tmp_path / "skill.json").write_text(EXAMPLE.read_text().replace(old, new))
    with pytest.raises(ManifestError) as raised:
        read(tmp_path / "skill.json")
    assert reason in str(raised.value)


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    text = json.dumps(json.loads(EXAMPLE.read_text()), indent="\t")
    (tmp_path / "skill.json").write_text(text, "utf-8-sig", newline="\r\n")
    assert read(tmp_path / "skill.json") == read(EXAMPLE)


@pytest.mark.parametrize("script", [b"#!/bin/sh\r\n", b"#!/usr/bin/env perl\r\n", b"\xef\xbb\xbf#!/bin/sh\n"])
def test_a_script_whose_first_line_windows_broke_is_refused(tmp_path, script):
    (tmp_path / "skill.json").write_text(EXAMPLE.read_text().replace('"perl", "main.pl"', '"./main"'))
    (tmp_path / "main").write_bytes(script)
    (tmp_path / "main").chmod(0o755)
    (tmp_path / "skills.toml").write_text('[package.words]\ncommand = "."')
    with pytest.raises(ConfigError, match="CRLF line ends or a BOM"):
        Runtime.from_file(tmp_path / "skills.toml")


def test_old_copies_are_swept_unless_they_are_held(tmp_path):
    def version(text):
        (tmp_path / "main").write_text(text)
        copy = snapshot(tmp_path, tmp_path / "state")
        os.utime(copy, (0, 0))
        return copy

    held = version("1")
    release = hold(held, version)
    unused, newest = version("2"), version("3")
    assert version("3") == newest
    assert ((held / "main").read_text(), unused.exists()) == ("1", False)
    release()
    version("4")
    assert not held.exists()
