import json
import shutil
import zipfile
from base64 import b64decode
from pathlib import Path

import pytest
from agent_skills_runtime import ConfigError, Runtime
from agent_skills_runtime.trust import envelope
from agent_skills_runtime.trust.artifact import SIGNATURE, read_folder, read_wheel, repack
from agent_skills_runtime.trust.envelope import public_text, seal
from agent_skills_runtime.trust.policy import Untrusted, verify
from agent_skills_runtime.trust.section import TrustConfig
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from securesystemslib.dsse import Envelope
from securesystemslib.signer import CryptoSigner, SSlibKey

KEY, OTHER = (Ed25519PrivateKey.from_private_bytes(bytes([n]) * 32) for n in (1, 2))
PUBLIC = public_text(KEY)
TRUST = TrustConfig(keys=[PUBLIC])
EXAMPLE = Path(__file__).parents[3] / "examples/commands/word_count"
pytestmark = pytest.mark.skipif(not shutil.which("perl"), reason="perl is not installed")


def folder(version="1.0.0", key=KEY, name="words"):
    path = Path(shutil.copytree(EXAMPLE, "words", dirs_exist_ok=True))
    manifest = json.loads((path / "skill.json").read_text()) | {"version": version}
    manifest["skills"][0]["cache_ttl"] = 600
    (path / "skill.json").write_text(json.dumps(manifest))
    if key:
        (path / SIGNATURE).write_text(seal(read_folder(path, name, version, Path(".skills")), key))
    return path


def configure(more="", keys=(PUBLIC,)):
    text = f'[skill.count_words]\n[package.words]\ncommand = "words"\n[trust]\nkeys = {list(keys)}\n{more}'
    Path("skills.toml").write_text(text)
    return "skills.toml"


def count(runtime):
    return runtime.run("count_words", {"text": "a b"})


def signed_wheel():
    path = Path("demo-1.0-py3-none-any.whl")
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("demo.py", "")
        archive.writestr("demo-1.0.dist-info/RECORD", "demo.py,,\r\n")
    repack(path, seal(read_wheel(path), KEY))
    return path


def test_securesystemslib_and_we_accept_each_other():
    artifact = read_wheel(signed_wheel())
    public = SSlibKey.from_crypto(KEY.public_key(), keyid=PUBLIC)
    assert list(Envelope.from_dict(json.loads(artifact.envelope)).verify([public], 1)) == [PUBLIC]
    theirs = Envelope(b64decode(json.loads(artifact.envelope)["payload"]), "application/vnd.in-toto+json", {})
    theirs.sign(CryptoSigner(KEY))
    repack(path := signed_wheel(), json.dumps(theirs.to_dict()))
    verify(TRUST, read_wheel(path))


@pytest.mark.parametrize("name", ["other-1.0", "demo-2.0"])
def test_a_wheel_cannot_pass_for_another(name):
    with pytest.raises(Untrusted, match=r"is for demo==1\.0"):
        verify(TRUST, read_wheel(signed_wheel().rename(f"{name}-py3-none-any.whl")))


def test_a_newer_format_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(envelope, "FORMAT", 2)
        path = signed_wheel()
    with pytest.raises(Untrusted, match="has format 2"):
        verify(TRUST, read_wheel(path))


@pytest.mark.parametrize(
    ("prepare", "more", "reason"),
    [
        (lambda: folder(key=None), "", "not signed"),
        (lambda: folder(key=OTHER), "", "no key under"),
        (lambda: folder(name="other"), "", "is for other"),
        (lambda: folder() and folder("1.0.1", None), "", r"is for words==1\.0\.0"),
        (lambda: (folder() / "main.pl").write_text("1"), "", "altered"),
        (lambda: (folder() / "more.pl").touch(), "", "altered"),
        (lambda: (folder() / "skill.json").chmod(0o755), "", "altered"),
        (lambda: (folder() / SIGNATURE).write_text("[]"), "", "damaged"),
        (folder, f'revoked_keys = "{PUBLIC.upper()}"', "key that signed it is revoked"),
        (folder, 'revoked = ["Words == 1.0"]', "release is revoked"),
        (folder, 'revoked = ["words<2"]', "write one release"),
        (folder, 'revoked_keys = ["abc"]', "write a public key"),
        (folder, "revokd = []", "revoked"),
    ],
)
def test_refusals_name_their_cause(prepare, more, reason):
    prepare()
    with pytest.raises(ConfigError, match=reason):
        Runtime.from_file(configure(more))


async def test_any_trusted_key_may_sign_any_version_until_it_is_revoked():
    folder("1.1.0")
    async with Runtime.from_file(configure(keys=[PUBLIC, public_text(OTHER)])) as runtime:
        folder("1.0.0", OTHER)
        assert (await runtime.reload()).ok
        assert (await count(runtime)).version == "1.0.0"


def test_the_copy_that_runs_is_what_is_verified():
    folder()
    Runtime.from_file(configure())
    next(Path(".skills/commands").glob("*/main.pl")).write_text("1")
    with pytest.raises(ConfigError, match="altered"):
        Runtime.from_file(configure())


async def test_a_refused_upgrade_keeps_the_running_version_until_that_is_revoked():
    folder()
    async with Runtime.from_file(configure()) as runtime:
        folder("1.1.0", OTHER)
        assert "no key under" in str(await runtime.reload())
        outcome = await count(runtime)
        assert (outcome.version, outcome.data) == ("1.0.0", {"words": 2})
        configure('revoked = ["words==1.0.0"]')
        assert "taken out of service" in str(await runtime.reload())
        assert (await count(runtime)).error.kind == "forbidden"
        folder("1.1.0")
        assert (await runtime.reload()).ok
        configure(f'revoked_keys = ["{PUBLIC}"]', [public_text(OTHER)])
        folder("1.1.0", OTHER)
        assert (await runtime.reload()).ok
        assert (await count(runtime)).data == {"words": 2}
        configure(keys=[])
        assert not (await runtime.reload()).ok
        assert (await count(runtime)).error.kind == "forbidden"


async def test_what_cannot_be_signed_runs_only_by_name():
    Path("mine.py").write_text("open('ran', 'w').close()")
    with pytest.raises(ConfigError, match='add "mine" to allow_unsigned'):
        Runtime(config={"trust": {"keys": PUBLIC}, "package": {"mine": {"path": "mine.py"}}})
    assert not Path("ran").exists()
    Path("skills.toml").write_text("")
    async with Runtime.from_file("skills.toml") as runtime:
        Path("skills.toml").write_text('[trust]\nallow_unsigned = ["files"]')
        report = await runtime.reload()
        assert report.ok
        removed = {change.package for change in report.removed}
        assert "pdf" in removed
        assert "files" not in removed
