"""The rules that keep each member fit to be installed and released on its own."""

import os
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from packaging.utils import canonicalize_name

from agent_skills_workspace.errors import RepoError
from agent_skills_workspace.imports import import_failures
from agent_skills_workspace.workspace import Member, Workspace

IMPORT_SECONDS = 120
_CHECK_MANIFESTS = """
import sys
from agent_skills_core.testing import check_manifest
for module in sys.argv[1:]:
    check_manifest(module)
"""


def structure_failures(workspace: Workspace) -> list[str]:
    """Every broken rule but the contract gate, each with its remedy."""
    return [*_cycles(workspace), *_siblings(workspace), *import_failures(workspace), *_manifests(workspace)]


def _cycles(workspace: Workspace) -> Iterator[str]:
    try:
        workspace.in_order()
    except RepoError as error:
        yield str(error)


def _siblings(workspace: Workspace) -> Iterator[str]:
    for member in workspace.members.values():
        for requirement in member.requirements:
            sibling = workspace.members.get(canonicalize_name(requirement.name))
            if sibling is None or sibling is member:
                continue
            if member.skill_modules and sibling.skill_modules:
                yield f"{member.name} depends on {sibling.name}, another skill. Move what they share into a library."
            if requirement.specifier and not requirement.specifier.contains(sibling.version, prereleases=True):
                yield (
                    f"{member.name} requires {requirement}, but {sibling.name} is at {sibling.version}. "
                    f"Change the range in {member.relative}/pyproject.toml."
                )


def _manifests(workspace: Workspace) -> list[str]:
    def check(member: Member) -> str | None:
        # A process for each, so that a skill that exits or hangs as it is imported spoils only its own result.
        roots = [str(each.source_root) for each in workspace.with_dependencies(member.name)]
        command = [sys.executable, "-B", "-P", "-c", _CHECK_MANIFESTS, *member.skill_modules]
        env = {**os.environ, "PYTHONPATH": os.pathsep.join(roots)}
        try:
            done = subprocess.run(
                command, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=IMPORT_SECONDS, check=False
            )
        except subprocess.TimeoutExpired:
            return f"{member.name}: importing it took over {IMPORT_SECONDS} s. Do slow work in a resource instead."
        if not done.returncode:
            return None
        last = done.stderr.decode("utf-8", "replace").strip().rpartition("\n")[2]
        if last.startswith("AssertionError: "):
            return f"{member.name}: {last.removeprefix('AssertionError: ')}"
        return (
            f"{member.name} cannot be imported to check its manifest ({last or f'exit code {done.returncode}'}). "
            "If a dependency is missing, use `uv run --all-packages --all-extras skill-repo check`."
        )

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(filter(None, pool.map(check, (each for each in workspace.members.values() if each.skill_modules))))
