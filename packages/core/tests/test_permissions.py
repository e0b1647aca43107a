from types import SimpleNamespace

import pytest
from agent_skills_core import Effect, Input, Output, Permissions, Settings, skill
from agent_skills_core.manifest import Manifest, ManifestError


class Server(Settings):
    host: str


@skill(effect=Effect.READ)
def ping(request: Input, *, server: Server) -> Output:
    """Answer with nothing."""
    return Output()


def test_declarations_are_merged_into_the_manifest():
    one = SimpleNamespace(ping=ping, needs=Permissions(network=["{host}:25 if {host}"], read=["/b"]))
    manifest = Manifest.of_modules(one, SimpleNamespace(needs=Permissions(read=["/a", "/b"])))
    assert manifest.to_json()["permissions"] == {"network": ["{host}:25 if {host}"], "read": ["/a", "/b"]}
    assert Manifest.parse(manifest.to_json()).permissions == manifest.permissions


def test_needing_nothing_differs_from_saying_nothing():
    assert "permissions" not in Manifest.of_modules(SimpleNamespace(ping=ping)).to_json()
    assert Manifest.of_modules(SimpleNamespace(ping=ping, needs=Permissions())).to_json()["permissions"] == {}


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ({"network": ["https://example.com/"]}, "no scheme or path"),
        ({"network": ["example.com\n"]}, "control character"),
        ({"network": ["{hots}"]}, 'no setting "hots".*host'),
        ({"read": ["data"]}, "start a path with"),
        ({"wirte": ["/data"]}, "wirte"),
    ],
)
def test_a_bad_declaration_is_explained(asked, said):
    with pytest.raises(ManifestError, match=said):
        Manifest.parse(Manifest.of([ping]).to_json() | {"permissions": asked})
