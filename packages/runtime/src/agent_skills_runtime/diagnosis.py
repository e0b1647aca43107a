"""What `skctl doctor` reports."""

import asyncio
import os

from agent_skills_core import SkillError

from agent_skills_runtime.config import Config
from agent_skills_runtime.host import Host
from agent_skills_runtime.package import Package, Problem
from agent_skills_runtime.registry import Registry
from agent_skills_runtime.state.database import StoreError

CHECK_TIMEOUT = 30.0


async def check_package(package: Package) -> str | None:
    """Start the package, and say why its skills could not run, if they could not."""
    try:
        async with asyncio.timeout(CHECK_TIMEOUT):
            await package.executor.check()
    except SkillError as error:
        return error.message
    except TimeoutError:
        return f"it did not start within {CHECK_TIMEOUT:g} s"
    return None


def is_unconfigured(package: Package, config: Config, reason: str) -> bool:
    """Whether `reason` only says that nobody has set up a package that is merely installed."""
    return package.name not in config.package and package.settings.empty and reason.startswith('setting "')


async def diagnose(config: Config, registry: Registry, host: Host) -> list[Problem]:
    """Every problem that can be found without running a skill."""
    problems = [*registry.problems, *registry.misfits]
    for package in dict.fromkeys(route.package for route in registry.routes):
        if reason := await check_package(package):
            problems.append(Problem(package.name, reason, is_unconfigured(package, config, reason)))
        else:
            problems += [Problem(package.name, warning) for warning in package.warnings]
    problems += [Problem("file_roots", f"{root} is not a folder") for root in config.file_roots if not root.is_dir()]
    nearest = next(folder for folder in (config.state, *config.state.parents) if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        problems.append(Problem("state", f"{config.state} is not a writable folder. Set state in skills.toml."))
    try:
        await host.database.check()
    except StoreError as error:
        problems.append(Problem("state", str(error)))
    return problems
