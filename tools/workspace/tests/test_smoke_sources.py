from agent_skills_workspace.smoke import sourced
from agent_skills_workspace.workspace import Workspace


def test_a_dependency_with_a_source_is_not_asked_of_an_index(tmp_path):
    (tmp_path / "pyproject.toml").write_text(
        '[tool.uv.workspace]\nmembers = ["skills/*"]\n[tool.uv.sources]\na = { path = "a" }\nc = { index = "ours" }\n'
        'b = { git = "https://example.com/r", tag = "v1", subdirectory = "b" }\n'
    )
    (tmp_path / "skills/x").mkdir(parents=True)
    (tmp_path / "skills/x/pyproject.toml").write_text('[project]\nname = "x"\nversion = "1.0.0"\n')
    assert sourced(Workspace.find(tmp_path), []) == [
        f"a @ {(tmp_path / 'a').resolve().as_uri()}",
        "b @ git+https://example.com/r@v1#subdirectory=b",
    ]
