"""`skill-repo` at 200 packages and 2,000 commits, beside stock python-semantic-release."""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from _measure import process_cost, show, target

PACKAGES, COMMITS, PEER_RUNS = 200, 2000, 2
PROJECT = """
[project]
name = "{name}"
version = "1.0.0"
dependencies = {dependencies}
[build-system]
requires = ["uv_build"]
build-backend = "uv_build"
[tool.semantic_release]
commit_parser = "conventional-monorepo"
tag_format = "{name}-v{{version}}"
commit_parser_options.path_filters = ["src/**", "pyproject.toml"]
"""


def make_repository(root: Path) -> None:
    """Every package is released, and then one gets a feature."""

    def commit(number: int, message: str, files: dict[str, str]) -> str:
        head = f"commit refs/heads/main\nmark :{number}\ncommitter CI <ci@example.com> {1700000000 + number} +0000\n"
        changes = "".join(f"M 644 inline {path}\ndata {len(text.encode())}\n{text}\n" for path, text in files.items())
        return f"{head}data {len(message)}\n{message}\n{changes}"

    names = [f"p{number}" for number in range(PACKAGES)]
    files = {
        "pyproject.toml": '[tool.uv.workspace]\nmembers = ["libs/*"]\n',
        "release.toml": (Path(__file__).parents[2] / "release.toml").read_text("utf-8"),
    }
    for name in names:
        dependencies = [] if name == "p0" else ["p0>=1,<2"]
        files[f"libs/{name}/pyproject.toml"] = PROJECT.format(name=name, dependencies=dependencies)
    stream = [commit(1, "feat: start", files)]
    for number in range(2, COMMITS):
        name = names[number % PACKAGES]
        stream.append(commit(number, "fix: a fault", {f"libs/{name}/src/{name}/__init__.py": f"N = {number}\n"}))
    stream += [f"reset refs/tags/{name}-v1.0.0\nfrom :{COMMITS - 1 - n}\n" for n, name in enumerate(_by_age(names))]
    stream.append(commit(COMMITS, "feat: more", {"libs/p1/src/p1/more.py": "MORE = 1\n"}))
    subprocess.run(["git", "init", "-q", "-b", "main"], cwd=root, check=True)
    subprocess.run(["git", "fast-import", "--quiet"], input="".join(stream).encode(), cwd=root, check=True)
    subprocess.run(["git", "checkout", "-q", "main"], cwd=root, check=True)
    subprocess.run(["git", "remote", "add", "origin", root.as_uri()], cwd=root, check=True)


def _by_age(names: list[str]) -> list[str]:
    return [names[(COMMITS - 1 - age) % PACKAGES] for age in range(PACKAGES)]


def main() -> None:
    """Print the figures."""
    ours = [sys.executable, "-m", "agent_skills_workspace"]
    peer = [sys.executable, "-m", "semantic_release", "version", "--print"]
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        make_repository(root)
        planned = json.loads(subprocess.check_output([*ours, "plan", "--json"], cwd=root))
        assert [each["name"] for each in planned if each["next"] not in (None, each["version"])] == ["p1"]
        affected = [*ours, "affected", "--base", f"main~{COMMITS - 1}", "--json"]
        affected_cost = statistics.median(process_cost(affected, root)[0] for _ in range(3))
        plan_cost = process_cost([*ours, "plan", "--json"], root)[0]
        stock = PACKAGES * statistics.mean(process_cost(peer, root / f"libs/p{n}")[0] for n in range(PEER_RUNS))
    figures = {"affected, from the first commit": affected_cost, "plan": plan_cost}
    show("CPU ms", {**figures, f"semantic-release, extrapolated from {PEER_RUNS}": stock})
    target("affected fits in a second", 1000 / affected_cost, 1)
    target("plan against semantic-release on each package", stock / plan_cost, 10)


if __name__ == "__main__":
    main()
