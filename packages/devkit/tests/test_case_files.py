"""Case files as people save them."""

import pytest
from agent_skills_devkit.cases import read_cases
from agent_skills_devkit.project import DevkitError, find_projects


def test_files_from_windows_may_be_joined(tmp_path):
    (tmp_path / "cases.jsonl").write_bytes(b'\xef\xbb\xbf{"skill": "a"}\r\n' * 2)
    assert [(line, case.skill) for line, case in read_cases(tmp_path / "cases.jsonl")] == [(1, "a"), (2, "a")]


@pytest.mark.parametrize(
    ("line", "reason"),
    [('{"skill": "a", "expect": {"x": {"min": 9}, "x": {"max": 1}}}', '"x" appears twice'), ("# later", "comment")],
)
def test_a_slip_is_refused_with_its_line(tmp_path, line, reason):
    (tmp_path / "cases.jsonl").write_text(f"\n{line}\n")
    with pytest.raises(DevkitError, match=f":2: .*{reason}"):
        read_cases(tmp_path / "cases.jsonl")


def test_what_macos_leaves_beside_a_file_is_no_case_file(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[project]\nname = "a"\nentry-points.agent_skills.a = "a"\n')
    (cases := tmp_path / "tests/cases").mkdir(parents=True)
    for name in ("a.jsonl", "._a.jsonl"):
        (cases / name).touch()
    assert [file.name for file in find_projects(tmp_path)[0].case_files] == ["a.jsonl"]
