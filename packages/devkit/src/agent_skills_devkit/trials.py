"""Runs a package's examples and cases through the kernel."""

import asyncio
import inspect
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

from agent_skills_core import Effect, ErrorKind, Skill, SkillError
from agent_skills_core.manifest import Manifest
from agent_skills_core.network import Network
from agent_skills_core.suggest import did_you_mean
from agent_skills_core.testing import Harness
from agent_skills_runtime import Config, ConfigError
from agent_skills_runtime.config import FILE_NAME, PackageConfig
from agent_skills_runtime.settings import SettingsSource

from agent_skills_devkit.cases import Case, Failure, read_cases
from agent_skills_devkit.probe import Skills, with_skills
from agent_skills_devkit.project import DevkitError, Project

DEFAULT_TIMEOUT = 30
Located = tuple[str, int, Case]


@dataclass(frozen=True)
class Result:
    """How one example or case went. `previewed` is a change that got only a dry run, so its result is unchecked."""

    file: str
    line: int
    skill: str
    name: str
    status: Literal["passed", "failed", "previewed"]
    failures: tuple[Failure, ...] = ()

    def __str__(self) -> str:
        head = f"{self.status} {self.file}:{self.line} {self.skill} {self.name}".rstrip()
        return "\n  ".join([head, *(f"rule {f.rule} at {f.path}: {f.message}" for f in self.failures)])


def run_cases(project: Project, *, config: Path | None = None, allow_writes: bool = False) -> list[Result]:
    """Run them all. Without `allow_writes`, a skill that is not a `READ` gets only dry runs."""
    if config is None and (project.folder / FILE_NAME).exists():
        config = project.folder / FILE_NAME
    try:
        Config.load(config)
    except ConfigError as error:
        raise DevkitError(str(error)) from None
    cases = [(str(file), line, case) for file in project.case_files for line, case in read_cases(file)]
    results: list[Result] = []
    known: list[str] = []
    for package, module in project.modules.items():
        names, ran = with_skills(project, module, partial(_run_all, project, package, config, allow_writes, cases))
        known += names
        results += ran
    for file, line, case in cases:
        if case.skill not in known:
            failure = Failure("skill", "$", f"{project.name} has no such skill{did_you_mean(case.skill, known)}")
            results.append(Result(file, line, case.skill, case.name, "failed", (failure,)))
    return results


def _run_all(
    project: Project, package: str, file: Path | None, allow_writes: bool, cases: list[Located], skills: Skills
) -> tuple[list[str], list[Result]]:
    config = Config.load(file)
    section = config.package.get(package, PackageConfig())
    settings = SettingsSource(package, Manifest.of(skills.values()), section.settings, config.folder, project.modules)
    bench = _Bench(settings, section.egress(), (project.folder, *config.file_roots), allow_writes)
    trials = [*(example for skill in skills.values() for example in _examples(skill)), *cases]
    # The loop is left open: closing it would wait for a thread that a skill left stuck.
    run = asyncio.new_event_loop().run_until_complete
    results = [run(bench.judge(skills[c.skill], where, line, c)) for where, line, c in trials if c.skill in skills]
    return list(skills), results


def _examples(skill: Skill[Any, Any]) -> list[Located]:
    code = inspect.unwrap(skill.body.function).__code__
    cases = (
        Case(skill=skill.name, name=f"example {number}", input=example.input, output=example.output)
        for number, example in enumerate(skill.traits.examples, 1)
    )
    return [(code.co_filename, code.co_firstlineno, case) for case in cases]


@dataclass(frozen=True)
class _Bench:
    settings: SettingsSource
    network: Network
    file_roots: tuple[Path, ...]
    allow_writes: bool

    async def judge(self, skill: Skill[Any, Any], file: str, line: int, case: Case) -> Result:
        result = partial(Result, file, line, case.skill, case.name)
        withheld = skill.effect is not Effect.READ and not self.allow_writes and not case.dry_run
        try:
            data = await self._call(skill, case.input, dry_run=withheld or case.dry_run)
        except SkillError as error:
            if error.kind is case.error:
                return result("passed")
            cause = f" Cause: {type(error.__cause__).__name__}." if error.kind is ErrorKind.INTERNAL else ""
            message = f"expected {case.error or 'success'}, got {error.kind}: {error}{cause}"
            return result("failed", (Failure("error", "$", message),))
        if withheld:
            return result("previewed")
        failures = tuple(case.failures(data or {}))
        return result("failed" if failures else "passed", failures)

    async def _call(self, skill: Skill[Any, Any], arguments: dict[str, Any], *, dry_run: bool) -> Any:
        seconds = skill.traits.timeout or DEFAULT_TIMEOUT
        harness = Harness(
            skill, settings=self.settings(), network=self.network, file_roots=self.file_roots, timeout=seconds
        )
        async with harness:
            try:
                return await asyncio.wait_for((harness.preview if dry_run else harness.call_json)(arguments), seconds)
            except TimeoutError:
                raise SkillError(ErrorKind.TIMEOUT, f"no result after {seconds:g} s") from None
