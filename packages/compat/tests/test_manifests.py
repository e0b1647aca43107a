import pytest
from agent_skills_compat import compare_manifests

TEXT = {"type": "string"}


def model(**fields):
    return {"type": "object", "properties": fields}


def manifest(**changes):
    skill = {"name": "greet", "effect": "idempotent", "input_schema": model(a=TEXT), "output_schema": model(a=TEXT)}
    return {"format": 1, "skills": [skill | changes]}


@pytest.mark.parametrize(
    ("changes", "bump"),
    [
        ({"stream": False}, "none"),
        ({"description": "Hello."}, "patch"),
        ({"input_schema": model(a=TEXT | {"description": "A."})}, "patch"),
        ({"input_schema": model(a=TEXT | {"default": "x"})}, "minor"),
        ({"output_schema": model(a=TEXT, b=TEXT)}, "minor"),
        ({"settings_schema": model(key=TEXT)}, "minor"),
        ({"effect": "read"}, "minor"),
        ({"effect": "write"}, "major"),
        ({"stream": True}, "major"),
        ({"name": "hail"}, "major"),
        ({"output_schema": model()}, "major"),
        ({"output_schema": model(a={"anyOf": [TEXT, {"type": "null"}]})}, "major"),
        ({"settings_schema": model(key=TEXT) | {"required": ["key"]}}, "major"),
    ],
)
def test_the_least_bump(changes, bump):
    assert compare_manifests(manifest(), manifest(**changes)).bump == bump


def test_the_guide_shows_a_refused_value():
    guide = compare_manifests(manifest(), manifest(input_schema=model(a={"type": "array"}))).guide()
    assert "### Breaking changes" in guide and "`input.a`" in guide and '`{"a": ""}`' in guide


def test_an_undecidable_change_is_not_counted_and_has_its_own_id():
    diffs = [compare_manifests(manifest(), manifest(input_schema=model(a=TEXT | {"format": f}))) for f in "xxy"]
    first, again, other = (diff.undecidable[0].id for diff in diffs)
    assert first == again != other
    assert diffs[0].bump == "none" and first in diffs[0].guide()


@pytest.mark.parametrize("document", [{}, {"format": 2, "skills": []}])
def test_other_documents_are_refused(document):
    with pytest.raises(ValueError, match="manifest"):
        compare_manifests(manifest(), document)
