import pytest
from agent_skills_compat import compare_manifests


def diff(old, new):
    return compare_manifests(*({"format": 1, "skills": [], "permissions": asked} for asked in (old, new)))


@pytest.mark.parametrize(
    ("narrow", "wide"),
    [
        (None, {"network": ["public"]}),
        ({}, {"read": ["/data"]}),
        ({"network": ["a.example:443"]}, {"network": ["A.example"]}),
        ({"network": ["a.example:443"]}, {"network": ["*.example:443"]}),
        ({"network": ["public"]}, {"network": ["public", "intranet"]}),
        ({"read": ["/data/in"]}, {"read": ["/data/"]}),
        ({"read": ["{root}"]}, {"write": ["{root}"]}),
        ({"write": ["{root} if {writable}"]}, {"write": ["{root}"]}),
        ({"read": ["/data"]}, {"read": ["/data", "/data/../etc"]}),
        ({"read": ["/data"]}, {"read": ["/data", "/database"]}),
    ],
)
def test_asking_for_more_is_major_and_for_less_is_minor(narrow, wide):
    assert (diff(narrow, wide).bump, diff(wide, narrow).bump in ("minor", "none")) == ("major", True)


def test_order_is_no_change():
    assert diff({"read": ["/a", "/b"]}, {"read": ["/b", "/a"], "write": []}).bump == "none"


def test_the_guide_names_the_new_need():
    assert '- `permissions.write`: The package now asks for "/srv".' in diff({}, {"write": ["/srv"]}).guide()
