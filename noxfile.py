"""The repository's tasks. List them with `uv run nox --list`; run one with `uv run nox -s NAME -- ARGUMENTS`."""

import configparser
import json
import re
import shutil
import tempfile
import tomllib
from fnmatch import fnmatch
from pathlib import Path

import nox
from nox.command import CommandFailed

ROOT = Path(__file__).resolve().parent
PYPROJECT = ROOT / "pyproject.toml"
TOOL = tomllib.loads(PYPROJECT.read_text("utf-8"))["tool"]
MEMBERS = sorted(
    project.parent.relative_to(ROOT).as_posix()
    for pattern in TOOL["uv"]["workspace"]["members"]
    for project in ROOT.glob(f"{pattern}/pyproject.toml")
)
BENCHMARKS = ROOT / "tools" / "bench"
LEAST_COVERAGE = 90
UV_RUN = ("uv", "run", "--all-packages", "--all-extras")

nox.options.default_venv_backend = "none"


@nox.session
def tests(session: nox.Session) -> None:
    """Run the tests, all or those of the folders or members given, and check each package's coverage."""
    projects = {member: tomllib.loads((ROOT / member / "pyproject.toml").read_text("utf-8")) for member in MEMBERS}
    folders = {project["project"]["name"]: member for member, project in projects.items()}
    run_tests(session, [folders.get(argument, argument) for argument in session.posargs])


@nox.session(default=False)
def affected(session: nox.Session) -> None:
    """Test only the members affected since the merge base with the branch given, or with main."""
    base = session.posargs[0] if session.posargs else "main"
    report = session.run(*UV_RUN, "skill-repo", "affected", f"--base={base}", "--json", silent=True, stderr=None)
    if folders := list(json.loads(str(report))["folders"].values()):
        run_tests(session, folders)
    else:
        session.log("No member is affected.")


@nox.session
def check(session: nox.Session) -> None:
    """Check dependencies, imports, manifests and the contract gate."""
    run(session, "skill-repo", "check")


@nox.session(default=False)
def smoke(session: nox.Session) -> None:
    """Install wheels alone at their lowest dependencies and call them: all, those named, or `--base REF`."""
    run(session, "skill-repo", "smoke", *session.posargs)


@nox.session(default=False)
def audit(session: nox.Session) -> None:
    """Look up the pinned dependencies in a database of known vulnerabilities. Needs the internet."""
    session.run("uv", "audit", *session.posargs)


@nox.session(default=False)
def workflows(session: nox.Session) -> None:
    """Check the GitHub workflows with zizmor and actionlint. actionlint comes from PATH, or else from conda-forge."""
    session.run("uv", "tool", "run", "--quiet", "zizmor>=1,<2", "--offline", ".github")
    prefix = ROOT / ".nox" / "actionlint"
    actionlint = shutil.which("actionlint") or shutil.which("actionlint", path=prefix / "bin")
    if not actionlint:
        if not shutil.which("micromamba"):
            session.skip("zizmor passed. To run actionlint too, put it or micromamba on PATH.")
        session.run("micromamba", "create", "--quiet", "--yes", "-p", str(prefix), "-c", "conda-forge", "actionlint")
    session.run(actionlint or str(prefix / "bin" / "actionlint"))


@nox.session
def lint(session: nox.Session) -> None:
    """Check style, format, and which package imports which."""
    run(session, "ruff", "check")
    run(session, "ruff", "format", "--check")
    with tempfile.TemporaryDirectory() as scratch:
        contracts = Path(scratch, "contracts.ini")
        with contracts.open("w", encoding="utf-8") as file:
            import_contracts().write(file)
        run(session, "lint-imports", "--no-logo", "--no-cache", "--config", str(contracts))


@nox.session
def types(session: nox.Session) -> None:
    """Check all source with strict mypy."""
    scripts = [str(script.relative_to(ROOT)) for script in sorted(BENCHMARKS.glob("*.py"))]
    run(session, "mypy", "noxfile.py", *scripts, *(f"{member}/src" for member in MEMBERS))


@nox.session(name="check-pins")
def check_pins(session: nox.Session) -> None:
    """Check that the pins are exactly what the workspace resolves to."""
    if stale := set(resolve(session)) ^ set(TOOL["uv"]["constraint-dependencies"]):
        session.error(f"The pins are out of date ({', '.join(sorted(stale))}). Run `uv run nox -s pins`.")


@nox.session(default=False)
def pins(session: nox.Session) -> None:
    """Pin new dependencies and drop unused pins. The others keep their versions."""
    write_pins(resolve(session))


@nox.session(default=False)
def upgrade(session: nox.Session) -> None:
    """Upgrade every pin, or those named. If a new floor contradicts a pin, start it with `uv run --no-sync nox`."""
    before = TOOL["uv"]["constraint-dependencies"]
    names = session.posargs
    if unknown := set(names) - {pin.partition("==")[0] for pin in before}:
        session.error(f"No pin is named {', '.join(sorted(unknown))}. See constraint-dependencies in pyproject.toml.")
    write_pins([pin for pin in before if names and pin.partition("==")[0] not in names])
    after = before
    try:
        after = resolve(session, *([f"--upgrade-package={name}" for name in names] or ["--upgrade"]))
    finally:
        write_pins(after)


@nox.session(default=False, venv_backend="uv", reuse_venv=True)
def bench(session: nox.Session) -> None:
    """Run the benchmarks in tools/bench, all or those named, beside their peers."""
    known = sorted(script.stem for script in BENCHMARKS.glob("[!_]*.py"))
    if unknown := set(session.posargs) - set(known):
        session.error(f"No benchmark is named {', '.join(sorted(unknown))}. Choose from: {', '.join(known)}.")
    session.run_install(
        *("uv", "sync", "--quiet", "--all-packages", "--all-extras", "--no-default-groups", "--group=bench"),
        "--compile-bytecode",
        env={"UV_PROJECT_ENVIRONMENT": session.virtualenv.location},
    )
    failed = []
    for name in session.posargs or known:
        try:
            session.run("python", str(BENCHMARKS / f"{name}.py"))
        except CommandFailed:
            failed.append(name)
    if failed:
        session.error(f"Failed: {', '.join(failed)}.")


def run(session: nox.Session, *command: str) -> None:
    """Run a command in the workspace's environment, with every member and extra installed."""
    session.log(" ".join(command[:2]))
    session.run(*UV_RUN, *command, log=False)


def run_tests(session: nox.Session, arguments: list[str]) -> None:
    """Run pytest, and check the coverage of the members that lie within its arguments."""
    folders = [ROOT / argument for argument in arguments] or [ROOT]
    covered = [member for member in MEMBERS if any((ROOT / member).is_relative_to(folder) for folder in folders)]
    # Three keep two cores busy, since many tests wait for servers.
    pytest = ["pytest", "--numprocesses=3", "--dist=worksteal", *arguments]
    if not covered:
        run(session, *pytest)
        return
    with tempfile.TemporaryDirectory() as scratch:
        session.env["COVERAGE_FILE"] = f"{scratch}/coverage"
        # With --source, every subprocess would walk the source tree as it exits.
        include = ",".join(f"{ROOT / member}/src/*" for member in covered)
        run(session, "coverage", "run", f"--include={include}", "-m", *pytest)
        run(session, "coverage", "combine", "--quiet")
        check_coverage(session, covered, Path(scratch, "report.json"))


def source_files(member: str) -> list[Path]:
    """List a member's Python files, relative to the root."""
    return sorted(path.relative_to(ROOT) for path in (ROOT / member / "src").rglob("*.py"))


def check_coverage(session: nox.Session, members: list[str], report: Path) -> None:
    """Fail unless each member's lines and, counted apart, its branches are covered well enough."""
    # Naming the files makes those that no test imported count too.
    files = {member: [str(path) for path in source_files(member)] for member in members}
    run(session, "coverage", "json", "--quiet", "-o", str(report), *(path for each in files.values() for path in each))
    measured = json.loads(report.read_text("utf-8"))["files"]

    def percent(member: str, covered: str, total: str) -> float:
        hit, count = (sum(int(measured[path]["summary"][key]) for path in files[member]) for key in (covered, total))
        return 100 * hit / count if count else 100

    short = []
    for member in members:
        lines = percent(member, "covered_lines", "num_statements")
        branches = percent(member, "covered_branches", "num_branches")
        session.log(f"{member:<20} lines {lines:5.1f}%  branches {branches:5.1f}%")
        if min(lines, branches) < LEAST_COVERAGE:
            short.append(member)
    for member in short:
        run(session, "coverage", "report", "--show-missing", "--skip-covered", *files[member])
    if short:
        session.error(f"Coverage is under {LEAST_COVERAGE}% in {', '.join(short)}.")


def import_contracts() -> configparser.ConfigParser:
    """Forbid each member the members that `may-import` does not give it, and the private modules of the rest."""
    packages = {member: next((ROOT / member).glob("src/*/__init__.py")).parent.name for member in MEMBERS}
    rules = TOOL["agent-skills"]["may-import"]
    config = configparser.ConfigParser()
    config["importlinter"] = {"root_packages": "\n".join(packages.values())}
    for member, package in packages.items():
        allowed = [each for pattern, folders in rules.items() if fnmatch(member, pattern) for each in folders]
        forbidden = []
        for other in packages.keys() - {member}:
            may_import = any(fnmatch(other, pattern) for pattern in allowed)
            forbidden += private_modules(other) if may_import else [packages[other]]
        if forbidden:
            config[f"importlinter:contract:{package}"] = {
                "name": f"{member} imports only public modules of {', '.join(allowed) or 'its own'}",
                "type": "forbidden",
                "source_modules": package,
                "forbidden_modules": "\n" + "\n".join(sorted(forbidden)),
                "allow_indirect_imports": "true",
            }
    return config


def private_modules(member: str) -> list[str]:
    """Name a member's modules and subpackages that start with one underscore."""
    paths = (path.relative_to(Path(member, "src")).with_suffix("") for path in source_files(member))
    modules = (".".join(path.parts).removesuffix(".__init__") for path in paths)
    return [module for module in modules if re.search(r"\._[^_.][^.]*$", module)]


def resolve(session: nox.Session, *options: str) -> list[str]:
    """Lock the workspace and give the version of every third-party package."""
    exported = session.run(
        *("uv", "export", "--quiet", "--all-packages", "--all-groups", "--all-extras", "--no-emit-workspace"),
        *("--no-header", "--no-annotate", "--no-hashes", *options),
        silent=True,
        stderr=None,
    )
    return str(exported).splitlines()


def write_pins(requirements: list[str]) -> None:
    """Replace the pins in pyproject.toml, and nothing else in it."""
    lines = "".join(f"    {json.dumps(requirement)},\n" for requirement in requirements)
    block = re.compile(r"(?<=^constraint-dependencies = \[\n).*?(?=^\])", re.MULTILINE | re.DOTALL)
    text, found = block.subn(lambda _: lines, PYPROJECT.read_text("utf-8"))
    if found != 1:
        raise ValueError("pyproject.toml needs one constraint-dependencies list, with one pin on each line.")
    PYPROJECT.write_text(text, "utf-8")
