"""Hand-written files that do not parse are refused with their cause."""

import json
import re
import tomllib

import pytest
from agent_skills_core.loading import Sources
from agent_skills_core.manifest import Manifest, ManifestError
from agent_skills_core.slips import unique_keys, with_cause


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("```toml", "backticks"),
        ("<<<<<<< HEAD", "merge"),
        ("// secret", "comment"),
        ("a = \u201csecret\u201d", "curly"),
        ('a =\xa0"secret"', "no-break"),
        ('a = "C:\\Users\\secret"', "backslash"),
        ("a = True", "lower case"),
        ("a\0=\0", "UTF-16"),
        ('a = "\\\\secret" b', r"column \d+\)$"),
    ],
)
def test_the_cause_is_named_and_the_line_is_not_shown(line, advice):
    text = f"first = 1\n{line}\n"
    with pytest.raises(tomllib.TOMLDecodeError) as raised:
        tomllib.loads(text)
    message = with_cause(raised.value, text)
    assert "secret" not in message
    assert re.search(advice, message)


def test_a_key_may_repeat_only_in_another_object():
    assert json.loads('{"a": {"a": 1}}', object_pairs_hook=unique_keys) == {"a": {"a": 1}}
    with pytest.raises(ValueError, match='"a" appears twice'):
        json.loads('{"a": 1, "a": 2}', object_pairs_hook=unique_keys)


@pytest.mark.parametrize(("encoding", "advice"), [("utf-16", "Save it as UTF-8"), ("utf-8", "line 2.*comment")])
def test_a_manifest_says_why_it_cannot_be_read(tmp_path, encoding, advice):
    (tmp_path / "skill.json").write_text("{\n// mine\n}", encoding)
    with pytest.raises(ManifestError, match=advice):
        Manifest.read(tmp_path / "skill.json")


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_source_in_another_encoding_is_named(tmp_path, encoding):
    (tmp_path / "mine.py").write_text("\n\n# café\n", encoding)
    with pytest.raises(ValueError, match=r"mine\.py is not UTF-8"):
        Sources.read(tmp_path)
