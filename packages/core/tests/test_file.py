import copy

import pytest
from agent_skills_core import ErrorKind, File, Input, SkillError
from agent_skills_core.call import Call
from agent_skills_core.file import INLINE_LIMIT
from agent_skills_core.filestore import FileStore
from agent_skills_core.validation import InputCheck, OutputCheck


class Upload(Input):
    file: File


def take(wire, store=None, caller=""):
    call = Call("s", {"file": wire}, store or FileStore())
    call.caller = caller
    return InputCheck(Upload)(call).file


def test_every_form_gives_the_same_file(tmp_path):
    (tmp_path / "a.txt").write_text("hi")
    store, file = FileStore(tmp_path / "store", [tmp_path]), File.from_bytes("a.txt", b"hi")
    for wire in [
        {"name": "a.txt", "text": "hi", "ref": None},
        {"name": "..\\up/a.txt", "base64": "aG\nk="},
        '{"name": "a.txt", "text": "hi"}',
        {"path": "a.txt"},
        {"path": f"{tmp_path.name}/a.txt"},
        {"ref": store.keep(file, "")},
        File.from_path(tmp_path / "a.txt"),
    ]:
        assert {take(wire, store)} == {file}
    assert (file.media_type, file.path, repr(file)) == ("text/plain", None, "File('a.txt')")
    assert File("a.tar.gz", b"").media_type == "application/octet-stream" and copy.deepcopy(file) is file


@pytest.mark.parametrize(
    ("wire", "text"),
    [
        ("a.txt", "a file is"),
        ({"name": "a", "text": "", "base64": ""}, "a file is"),
        ({"name": "a", "text": 1}, "must be strings"),
        ({"name": "a", "base64": "%"}, "base64 is not valid"),
        ({"name": "..", "text": ""}, "needs a name"),
        ({"ref": "../x"}, "unknown or has expired"),
        ({"path": "a.txt"}, "not under a file root"),
    ],
)
def test_bad_file_is_explained(wire, text):
    with pytest.raises(SkillError, match=text):
        take(wire)


def test_paths_stay_under_the_roots(tmp_path):
    (root := tmp_path / "data").mkdir()
    (tmp_path / "data2").write_text("x")
    (root / "link").symlink_to(tmp_path / "data2")
    for path in ("../data2", "link", str(tmp_path / "data2"), "../missing"):
        with pytest.raises(SkillError) as caught:
            take({"path": path}, FileStore(roots=[root]))
        assert caught.value.kind == ErrorKind.FORBIDDEN
    with pytest.raises(SkillError, match="no file at this path"):
        take({"path": "missing"}, FileStore(roots=[root]))


def test_large_output_travels_as_a_ref_that_only_its_caller_opens(tmp_path):
    call, file = Call("s", {}, FileStore(tmp_path)), File("big", bytes(INLINE_LIMIT + 1))
    wire = OutputCheck(Upload)(Upload(file=file), call)[0]["file"]
    assert "base64" not in wire and take(wire, call.files) == file
    with pytest.raises(SkillError, match="unknown"):
        take(wire, call.files, "someone else")


def test_expired_ref_is_refused_then_swept(tmp_path):
    ref, content = FileStore(tmp_path).reserve("a", "", lifetime=-5)
    with pytest.raises(SkillError, match="expired"):
        take({"ref": ref}, FileStore(tmp_path))
    FileStore(tmp_path).reserve("b", "")
    assert not content.parent.exists()


def test_misuse_in_python_names_the_fix(tmp_path):
    with pytest.raises(ValueError, match="from_path"):
        Upload(file={"path": "a"})
    with pytest.raises(TypeError, match="from_path"):
        File("a", "a.txt")
    with pytest.raises(IsADirectoryError):
        File.from_path(tmp_path)
    with pytest.raises(SkillError, match="no folder"):
        FileStore().reserve("a", "")
