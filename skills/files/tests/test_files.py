import asyncio
import errno
import glob
import os

import pytest
from agent_skill_files import ReadRequest, list_files, read_file, write_file
from agent_skill_files.root import Root
from agent_skills_core import File, SkillError
from agent_skills_core.testing import Harness, check_manifest
from agent_skills_runtime import Runtime


@pytest.fixture
def root(tmp_path):
    for name in ["root/a.txt", "root/b.md", "root/.env", "root/sub/c.txt", "root/sub/deep/d.txt", "root2/secret.txt"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    return tmp_path / "root"


@pytest.fixture
async def runtime(root):
    config = {"package": {"files": {"settings": {"root": str(root), "max_bytes": 100_000}}}}
    async with Runtime([read_file, write_file, list_files], config=config) as runtime:
        yield runtime


async def refusal(runtime, name, **arguments):
    with pytest.raises(SkillError) as caught:
        await runtime.call(name, arguments)
    return caught.value


async def paths(runtime, **arguments):
    return [item["path"] for item in (await runtime.call("list_files", arguments))["items"]]


def test_manifest_is_current():
    check_manifest("agent_skill_files")


@pytest.mark.parametrize("text", ["$$ and \\1", "", "周报 😀\r\nx\r"])
async def test_text_is_written_literally(runtime, root, text):
    written = await runtime.call("write_file", {"path": "new/季度.txt", "text": text})
    assert written == {"path": "new/季度.txt", "size": len(text.encode()), "replaced": False}
    assert [path.read_bytes() for path in (root / "new").iterdir()] == [text.encode()]
    assert (await runtime.call("read_file", {"path": "new/季度.txt"}))["text"] == text


async def test_a_binary_file_makes_the_round_trip(runtime, root):
    file = File.from_bytes("x.bin", bytes(range(256)))
    await runtime.call("write_file", {"path": "x.bin", "file": file})
    content = await runtime.call(read_file, ReadRequest(path="x.bin", as_file=True))
    (root / "x.bin").unlink()
    assert content.file == file


async def test_overwriting_must_be_asked_for_and_keeps_permissions(runtime, root):
    (root / "a.txt").chmod(0o640)
    error = await refusal(runtime, "write_file", path="a.txt", text="new")
    assert (error.kind, error.applied, (root / "a.txt").read_text()) == ("conflict", False, "root/a.txt")
    assert (await runtime.call("write_file", {"path": "a.txt", "text": "new", "overwrite": True}))["replaced"]
    assert ((root / "a.txt").read_text(), (root / "a.txt").stat().st_mode & 0o777) == ("new", 0o640)
    (root / "a.txt").chmod(0o444)
    assert (await refusal(runtime, "write_file", path="a.txt", text="", overwrite=True)).kind == "forbidden"


async def test_one_of_many_racing_writers_wins(runtime, root):
    calls = [runtime.call("write_file", {"path": "race/r", "text": str(n)}) for n in range(20)]
    results = await asyncio.gather(*calls, return_exceptions=True)
    assert [result.kind for result in results if isinstance(result, SkillError)] == ["conflict"] * 19
    assert [isinstance(results[int(path.read_text())], dict) for path in (root / "race").iterdir()] == [True]


async def test_a_full_disk_leaves_the_old_file(runtime, root, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = set(root.iterdir())
    monkeypatch.setattr(os, "fsync", full)
    error = await refusal(runtime, "write_file", path="a.txt", text="new", overwrite=True)
    assert (error.kind, error.applied) == ("unavailable", False)
    assert (set(root.iterdir()), (root / "a.txt").read_text()) == (before, "root/a.txt")


async def test_a_dry_run_touches_nothing(runtime, root):
    outcome = await runtime.run("write_file", {"path": "new/x", "text": "é"}, dry_run=True)
    assert outcome.data == {"path": "new/x", "size": 2, "replaced": False}
    assert not (root / "new").exists()


@pytest.mark.parametrize("path", ["../root2/secret.txt", "{out}/secret.txt", "out/secret.txt", "leak", "dangling"])
async def test_nothing_outside_the_root_is_reached(runtime, root, path):
    out = root.with_name("root2")
    for name, target in {"out": out, "leak": out / "secret.txt", "dangling": out / "new"}.items():
        (root / name).symlink_to(target)
    for name, more in {"read_file": {}, "list_files": {}, "write_file": {"text": "x", "overwrite": True}}.items():
        error = await refusal(runtime, name, path=path.format(out=out), **more)
        assert error.kind == "forbidden"
        assert str(root) not in error.message
    assert [file.read_text() for file in out.iterdir()] == ["root2/secret.txt"]
    assert await paths(runtime) == ["a.txt", "b.md", "sub"]
    assert await paths(runtime, pattern="out/*") == []


async def test_a_link_that_appears_after_the_check_is_not_followed(runtime, root, monkeypatch):
    locate = Root.locate

    def locate_then_link(self, path):
        place = locate(self, path)
        (root / "late").symlink_to(root.with_name("root2"))
        return place

    monkeypatch.setattr(Root, "locate", locate_then_link)
    assert (await refusal(runtime, "read_file", path="late/secret.txt")).kind == "invalid_input"


async def test_links_inside_the_root_work_and_never_loop(runtime, root):
    (root / "sub/up").symlink_to(root)
    (root / "loop").symlink_to("loop")
    assert (await runtime.call("read_file", {"path": "sub/up/sub/../a.txt"}))["path"] == "a.txt"
    assert await paths(runtime, pattern="**/{up,loop}") == ["sub/up"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
async def test_pages_join_up_to_the_text(runtime, root, encoding):
    text = "a周😀\r\n" * 300
    (root / "t").write_bytes(text.encode(encoding))
    request, pages, offset = {"path": "t", "limit": 4, "encoding": encoding.removesuffix("-sig")}, [], 0
    while offset is not None:
        page = await runtime.call("read_file", request | {"offset": offset})
        pages.append(page["text"])
        offset = page["next_offset"]
    assert ("".join(pages), len(pages)) == (text, 375)
    assert (await runtime.call("read_file", request | {"offset": 7}))["text"] == text[7:11]
    assert (await runtime.call("read_file", request | {"offset": 9999}))["text"] == ""


async def test_a_changed_file_is_paged_afresh(runtime, root):
    await runtime.call("read_file", {"path": "a.txt", "limit": 2})
    (root / "a.txt").write_bytes("一二三四".encode())
    assert (await runtime.call("read_file", {"path": "a.txt", "offset": 2}))["text"] == "三四"


@pytest.mark.parametrize("pattern", ["*", ".*", "**", "**/*.txt", "*/*", "sub/**/d.*", "./?.[mt]*", "**/**/c.txt"])
async def test_patterns_agree_with_the_standard_library(runtime, root, pattern):
    expected = glob.glob(pattern, root_dir=root, recursive=True)  # noqa: PTH207 - Path.glob matches hidden names.
    assert await paths(runtime, pattern=pattern) == sorted({os.path.normpath(path) for path in expected})


async def test_a_listing_is_paged(runtime):
    first = await runtime.call("list_files", {"path": "sub", "pattern": "**", "limit": 2})
    last = await runtime.call("list_files", {"path": "sub", "pattern": "**", "offset": first["next_offset"]})
    found = [(item["path"], item["type"], item["size"]) for item in first["items"] + last["items"]]
    assert found == [("sub/c.txt", "file", 14), ("sub/deep", "folder", None), ("sub/deep/d.txt", "file", 19)]
    assert last["next_offset"] is None


@pytest.mark.parametrize(
    ("name", "arguments", "kind", "words"),
    [
        ("read_file", {"path": "no/such"}, "not_found", "no/such"),
        ("read_file", {"path": "."}, "invalid_input", "a folder"),
        ("read_file", {"path": "pipe"}, "invalid_input", "not a regular file"),
        ("read_file", {"path": "a\0"}, "invalid_input", "path"),
        ("read_file", {"path": "a" * 300}, "invalid_input", "too long"),
        ("read_file", {"path": "latin"}, "invalid_input", "encoding"),
        ("read_file", {"path": "zeros"}, "invalid_input", "as_file"),
        ("read_file", {"path": "zeros", "as_file": True}, "invalid_input", "max_bytes"),
        ("read_file", {"path": "a.txt", "encoding": "zlib"}, "invalid_input", "text encoding"),
        ("read_file", {"path": "a.txt", "encoding": "idna"}, "invalid_input", "text encoding"),
        ("write_file", {"path": "x"}, "invalid_input", "exactly one"),
        ("write_file", {"path": "x/", "text": ""}, "invalid_input", "name"),
        ("write_file", {"path": "x", "text": "\ud800"}, "invalid_input", ""),
        ("write_file", {"path": "x", "text": "é" * 50_001}, "invalid_input", "max_bytes"),
        ("write_file", {"path": "a.txt/x", "text": ""}, "invalid_input", "Not a directory"),
        ("list_files", {"pattern": "{..,a}/*"}, "invalid_input", '".."'),
        ("list_files", {"pattern": "{a,b}" * 7}, "invalid_input", "at most 64"),
    ],
)
async def test_bad_input_names_its_cause(runtime, root, name, arguments, kind, words):
    os.mkfifo(root / "pipe")
    (root / "latin").write_bytes(b"caf\xe9 au lait")
    (root / "zeros").write_bytes(bytes(100_001))
    error = await refusal(runtime, name, **arguments)
    assert error.kind == kind
    assert words in error.message


@pytest.mark.parametrize("settings", [{}, {"root": ""}, {"root": "no/such/folder"}])
async def test_the_root_is_required(settings):
    async with Harness(list_files, settings=settings) as harness:
        with pytest.raises(SkillError, match="root") as caught:
            await harness.call({})
    assert caught.value.kind == "misconfigured"


@pytest.mark.parametrize(
    ("skill", "arguments"),
    [(list_files, {}), (read_file, {"path": "a.txt", "offset": 1}), (write_file, {"path": "late", "text": ""})],
)
async def test_work_stops_at_the_deadline(root, skill, arguments):
    async with Harness(skill, settings={"root": root}, timeout=0) as harness:
        with pytest.raises(SkillError, match="time ran out"):
            await harness.call(arguments)
    assert not (root / "late").exists()
