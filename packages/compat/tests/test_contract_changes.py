import pytest
from agent_skills_compat import compare_manifests

SKILL = {"name": "a", "implements": "job", "contract": {"effect": "read"}, "capabilities": {"db": "x"}}


@pytest.mark.parametrize(
    ("change", "bump"),
    [
        ({"capabilities": {"db": "y"}}, "major"),
        ({"capabilities": {"db": "x", "zone": "eu"}}, "minor"),
        ({"contract": {"effect": "write"}}, "major"),
        ({"contract": {"effect": "read", "input_schema": {"required": ["n"]}}}, "major"),
        ({"contract": {"effect": "read", "description": "New words."}}, "patch"),
    ],
)
def test_a_contracts_callers_are_protected(change, bump):
    assert compare_manifests({"skills": [SKILL]}, {"skills": [SKILL | change]}).bump == bump
