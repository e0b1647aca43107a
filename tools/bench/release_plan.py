"""Planning a one-package release among 200 packages and 2,000 commits, beside stock python-semantic-release."""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from _measure import process_cost, show, target

PACKAGES, COMMITS = 200, 2000
PROGRAMS = Path(sys.executable).parent
PROJECT = """[project]
name = "{name}"
version = "1.0.0"
[build-system]
requires = ["uv_build"]
[tool.semantic_release]
commit_parser = "conventional-monorepo"
tag_format = "{name}-v{{version}}"
commit_parser_options.path_filters = ["src/**", "pyproject.toml"]
"""


def commit(number: int, message: str, files: dict[str, str]) -> str:
    """One commit in git fast-import's language."""
    head = f"commit refs/heads/main\nmark :{number}\ncommitter B <b@example.com> {1_700_000_000 + number} +0000\n"
    changes = "".join(f"M 644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files.items())
    return f"{head}data {len(message)}\n{message}\n{changes}"


def build(root: Path) -> None:
    """The packages are changed and tagged in turn, and the last is changed once more: stock's cheapest to plan."""
    files = {f"libs/p{n}/pyproject.toml": PROJECT.format(name=f"p{n}") for n in range(PACKAGES)}
    stream = [commit(1, "feat: begin", {**files, "pyproject.toml": '[tool.uv.workspace]\nmembers = ["libs/*"]\n'})]
    for index in range(COMMITS):
        name = f"p{index * PACKAGES // COMMITS}"
        stream.append(commit(index + 2, "fix: a fault", {f"libs/{name}/src/{name}.py": f"# {index}\n"}))
        stream.append(f"reset refs/tags/{name}-v1.0.0\nfrom :{index + 2}\n\n")
    stream.append(commit(COMMITS + 2, "feat: a feature", {f"libs/{name}/src/{name}.py": "# New\n"}))
    subprocess.run(["git", "init", "-q", "--initial-branch=main"], cwd=root, check=True)
    subprocess.run(["git", "fast-import", "--quiet"], cwd=root, input="".join(stream).encode(), check=True)
    subprocess.run(["git", "reset", "-q", "--hard"], cwd=root, check=True)
    # Stock wants a remote with an owner and a name. Printing a version never contacts it.
    subprocess.run(["git", "remote", "add", "origin", (root / "team/repo.git").as_uri()], cwd=root, check=True)


def main() -> None:
    """Time stock on its cheapest package and scale that, which understates its cost."""
    with TemporaryDirectory() as folder:
        build(root := Path(folder))
        plan = [str(PROGRAMS / "skill-repo"), "plan", "--json"]
        assert [row["next"] for row in json.loads(subprocess.check_output(plan, cwd=root))] == ["1.1.0"]
        ours, _ = process_cost(plan, root)
        one, _ = process_cost(
            [str(PROGRAMS / "semantic-release"), "version", "--print"], root / f"libs/p{PACKAGES - 1}"
        )
    show("CPU ms to plan", {"skill-repo plan": ours, "stock, one package": one, "stock, scaled to all": one * PACKAGES})
    target("faster than stock over each package", one * PACKAGES / ours, 10)


if __name__ == "__main__":
    main()
