"""Makes new packages and workspaces from the templates."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from string import Template

from agent_skills_devkit import origin
from agent_skills_devkit.checking import check
from agent_skills_devkit.project import DevkitError, member_patterns, workspace_of

TEMPLATES = ("basic", "rest")
_FILES = Path(__file__).with_name("templates")
_FOR_ONE_PACKAGE = ["agent-skills-compat", "agent-skills-core", "agent-skills-devkit", "agent-skills-runtime", "skctl"]
_NAME = re.compile(r"(?=.{1,40}$)[a-z][a-z0-9]*([-_][a-z0-9]+)*")


def create_package(name: str, parent: Path, *, template: str = "basic", source: str | None = None) -> Path:
    """Make the package in `parent` or, if that is a workspace's root, among its members. Returns its folder."""
    values, parent = _values(name), parent.resolve()
    homes = [pattern.removesuffix("/*") for pattern in member_patterns(parent) if re.fullmatch(r"[^*]+/\*", pattern)]
    folder = parent / ("skills" if "skills" in homes else next(iter(homes), "")) / name
    with _drafting(folder) as draft:
        _write_package(draft, template, values)
        if not workspace_of(folder):
            _render("project", draft, values | _tooling(_FOR_ONE_PACKAGE, source))
    return folder


def create_workspace(name: str, parent: Path, *, template: str = "basic", source: str | None = None) -> Path:
    """Make a monorepo with release config, workflows and a first package of the same name."""
    values, folder = _values(name), parent.resolve() / name
    with _drafting(folder) as draft:
        _write_package(draft / "skills" / name, template, values)
        _render("workspace", draft, values)
        _render("project", draft, values | _tooling(list(origin.FOLDERS), source, "nox", "pip-audit"))
        shutil.copytree(_FILES / "workflows", draft / ".github" / "workflows")
    return folder


def _values(name: str) -> dict[str, str]:
    if not _NAME.fullmatch(name):
        rule = "up to 40 lower-case letters and digits, starting with a letter, with - or _ between words"
        raise DevkitError(f'"{name}" cannot name a package. Use {rule}.')
    word = name.replace("-", "_")
    distribution = f"agent-skill-{name.replace('_', '-')}"
    return {"name": word, "NAME": word.upper(), "module": f"agent_skill_{word}", "distribution": distribution}


def _tooling(ours: list[str], source: str | None, *more: str) -> dict[str, str]:
    # uv applies a source only to a direct dependency, so each of our packages is listed.
    tools = sorted([*ours, *more, "mypy", "pytest", "pytest-asyncio", "ruff"])
    return {"tools": "\n".join(f'    "{tool}",' for tool in tools), "sources": origin.sources(ours, source)}


@contextmanager
def _drafting(folder: Path) -> Iterator[Path]:
    """Nothing is overwritten, and a failure leaves nothing behind."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise DevkitError(f"{folder} already exists. Choose another name, or remove it.")
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch, folder.name)
        yield draft
        shutil.copytree(draft, folder, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True)


def _write_package(folder: Path, template: str, values: dict[str, str]) -> None:
    if template not in TEMPLATES:
        raise DevkitError(f'there is no template "{template}". Choose from: {", ".join(TEMPLATES)}.')
    _render("package", folder, values | {"more": ', "httpx>=0.28,<1"' if template == "rest" else ""})
    _render(template, folder, values)
    if not (report := check(folder, fix=True)[0]).ok:
        raise DevkitError(f"the template cannot be used here. {report}")


def _render(part: str, folder: Path, values: dict[str, str]) -> None:
    """Add the part's files. One that an earlier part began is continued."""
    for file in sorted((_FILES / part).rglob("*.tmpl")):
        name = file.relative_to(_FILES / part).with_suffix("").as_posix()
        target = folder / name.replace("MODULE", values["module"]).replace("NAME", values["name"]).replace("DOT", ".")
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("a", encoding="utf-8", newline="\n") as stream:
            stream.write(Template(file.read_text("utf-8")).safe_substitute(values))
