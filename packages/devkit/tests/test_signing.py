import shutil
import zipfile
from pathlib import Path

import pytest
from agent_skills_devkit.project import DevkitError
from agent_skills_devkit.signing import make_key, sign
from agent_skills_runtime.trust.artifact import read_folder, read_wheel
from agent_skills_runtime.trust.policy import verify
from agent_skills_runtime.trust.section import TrustConfig


@pytest.fixture
def key(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SKCTL_SIGNING_KEY", raising=False)
    shutil.copytree(Path(__file__).parents[3] / "examples/commands/word_count", "words")
    with zipfile.ZipFile("a-1-py3-none-any.whl", "w") as archive:
        archive.writestr("a-1.dist-info/RECORD", "")
    return make_key(Path("key.pem"))


def test_a_key_from_a_file_or_a_secret_signs_and_earlier_signatures_stay(key, monkeypatch):
    second, wheel = make_key(Path("second.pem")), Path("a-1-py3-none-any.whl")
    monkeypatch.setenv("SKCTL_SIGNING_KEY", Path("second.pem").read_text().replace("\n", "\r\n"))
    for path in (wheel, Path("words")):
        assert [sign(path, Path("key.pem")).key, sign(path).key] == [key, second]
    for trust in (TrustConfig(keys=[key]), TrustConfig(keys=[second])):
        verify(trust, read_wheel(wheel))
        verify(trust, read_folder(Path("words"), "words", "1.0.0", Path(".skills")))
    assert Path("key.pem").stat().st_mode & 0o077 == 0
    with pytest.raises(DevkitError, match="exists"):
        make_key(Path("key.pem"))


@pytest.mark.parametrize(
    ("path", "file", "name", "reason"),
    [
        ("words", None, None, "give --key"),
        ("words", "missing", None, "cannot read the key"),
        ("words", "words/main.pl", None, "not an ed25519"),
        ("words", "words/key.pem", None, "would be shipped"),
        ("a.tar.gz", "key.pem", None, "neither a wheel"),
        ("a-1-py3-none-any.whl", "key.pem", "b", "its own name"),
        ("b-1-py3-none-any.whl", "key.pem", None, "was not signed"),
    ],
)
def test_bad_input_is_named(key, path, file, name, reason):
    shutil.copy("key.pem", "words")
    with pytest.raises(DevkitError, match=reason):
        sign(Path(path), file and Path(file), name)
