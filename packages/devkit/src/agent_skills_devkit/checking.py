"""Checks packages before anyone depends on them."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from agent_skills_core.manifest import Manifest, ManifestError, build_manifest
from agent_skills_core.testing import check_examples

from agent_skills_devkit.certifying import signing_keys
from agent_skills_devkit.findings import Finding, Report
from agent_skills_devkit.probe import ProbeError, Skills, with_skills
from agent_skills_devkit.project import DevkitError, Project, find_projects
from agent_skills_devkit.rules import metadata_validator, review


def check(path: Path, *, fix: bool = False) -> list[Report]:
    """Check what is at `path`: a package or a workspace. `fix` writes stale manifests again."""
    if path.is_file() and path.name != "pyproject.toml":
        raise DevkitError(f"{path} is a file. Name the folder of a package or a workspace.")
    return [check_project(project, fix=fix) for project in find_projects(path)]


def check_project(project: Project, *, fix: bool = False) -> Report:
    """Check one package."""
    report = Report(project.name, str(project.folder))
    metadata = metadata_validator(project.metadata_schema) if project.metadata_schema else None
    for module in project.modules.values():
        try:
            text, findings = with_skills(project, module, partial(_describe, module))
        except ProbeError as error:
            report.findings.append(Finding("import", module, str(error)))
            continue
        manifest, file = Manifest.model_validate_json(text), project.manifest_file(module)
        if drift := _drift(file, manifest):
            if fix:
                file.write_text(text, "utf-8", newline="\n")
                report.fixed.append(str(file))
            else:
                report.findings.append(Finding("manifest", str(file), f"{drift}. Run `skctl check --fix`."))
        report.findings += [*findings, *(finding for spec in manifest.skills for finding in review(spec, metadata))]
    report.findings += _upkeep(project)
    report.signed_by = signing_keys(project) if report.ok else []
    return report


def _describe(module: str, skills: Skills) -> tuple[str, list[Finding]]:
    findings = []
    for name, skill in skills.items():
        try:
            check_examples(skill)
        except AssertionError as error:
            findings.append(Finding("example", name, str(error).removeprefix(f"{name}: ")))
    return build_manifest(module).text(), findings


def _drift(file: Path, current: Manifest) -> str | None:
    try:
        saved = Manifest.read(file)
    except ManifestError:
        return "it cannot be read" if file.exists() else "it is missing"
    old, new = ({spec["name"]: spec for spec in manifest.to_json()["skills"]} for manifest in (saved, current))
    changed = sorted(name for name in old.keys() | new.keys() if old.get(name) != new.get(name))
    if saved.permissions != current.permissions:
        changed.append("its permissions")
    return f"it differs from the code of {', '.join(changed)}" if changed else None


def _upkeep(project: Project) -> Iterator[Finding]:
    if not any(project.folder.glob("README*")):
        yield Finding("readme", project.name, "add a README.", "advice")
    if not project.case_files and not any(project.folder.glob("tests/**/test_*.py")):
        yield Finding("tests", project.name, "add tests, or cases in tests/cases.jsonl.", "advice")
