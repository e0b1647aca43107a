import json

import pytest
import yaml
from agent_skills_runtime.safe_yaml import YamlError, parse_yaml, read_text
from hypothesis import given, settings
from hypothesis import strategies as st

LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 50))
TOWER = "a0: &a0 []\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 100))
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text("ab :#é\n"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("abon1"), inner, max_size=3),
)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(VALUES)
def test_json_values_come_back_from_json_and_from_yaml(value):
    assert parse_yaml(json.dumps(value), 10**6) == parse_yaml(yaml.safe_dump(value), 10**6) == value


@pytest.mark.parametrize("word", ["on", "no", "Yes", "2026-01-02", "12:30", "01234", "+4420", "1_000", ".inf", "="])
def test_what_older_yaml_would_convert_stays_text(word):
    assert parse_yaml(f"{word}: {word}", 100) == {word: word}


def test_aliases_merges_tags_and_lines():
    lines = {}
    text = "---\na: &a {x: 1, y: !!str 2}\nb:\n  <<: [*a, {x: 5}]\n  y:\n    - 1e3\n---\n"
    assert parse_yaml(text, 1000, lines) == {"a": {"x": 1, "y": "2"}, "b": {"x": 1, "y": [1000.0]}}
    assert (lines["b",], lines["b", "y", 0]) == (3, 6)
    assert parse_yaml("# nothing", 100) is None


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("a: 1\na: 2", 2, "appears twice"),
        ("a: 1\nb: {{ $.x }}", 2, "quotes around a value that holds braces"),
        ("a: {b: hi {{ $.x }}}", 1, "quotes around a value that holds braces"),
        ("a:\n\tb: 1", 2, "not tabs"),
        ('a: "open\nb: 1\nc: 2', 1, "not YAML"),
        ("a: 1\nb: \x00", 2, "control characters"),
        ("a: !!python/object/apply:os.getcwd []", 1, "tag"),
        ("a: &a [*a]", 1, "inside itself"),
        ("a: 1\n---\nb: 2", 3, "second document"),
        ("```yaml\na: 1\n```", 1, "backticks"),
        ("a:\xa01\nb: 2", 2, "no-break"),
        ("<<: 1", 1, "only mappings"),
        ("a: 1e999", 1, "too large"),
        pytest.param("[" * 90_000, 1, "nested", id="deep"),
        pytest.param("a" * 100_001, 1, "larger than 100,000", id="huge"),
        pytest.param(LAUGHS, 15, "aliases", id="laughs"),
        pytest.param(TOWER, 65, "nested", id="deep-by-aliases"),
    ],
)
def test_refusals_name_the_line_and_cause(text, line, words):
    with pytest.raises(YamlError, match=words) as caught:
        parse_yaml(text, 100_000)
    assert caught.value.line == line


def test_files(tmp_path):
    path = tmp_path / "a.yaml"
    path.write_bytes(b"\xef\xbb\xbfa: |\r\n  x\r\n  y\r\n")
    assert parse_yaml(read_text(path, 100), 100) == {"a": "x\ny\n"}
    with pytest.raises(YamlError, match="larger"):
        read_text(path, 5)
    path.write_bytes(b"a: 1\nb: caf\xe9")
    with pytest.raises(YamlError, match="line 2: This is not UTF-8"):
        read_text(path, 100)
