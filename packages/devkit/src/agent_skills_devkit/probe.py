"""Imports an author's code in a fresh process, so that it need not be installed and cannot end the command."""

import importlib
import multiprocessing
import os
import sys
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar

from agent_skills_core import Skill
from agent_skills_core.loading import skills_in

from agent_skills_devkit.project import DevkitError, Project
from agent_skills_devkit.watching import forget_bytecode

T = TypeVar("T")
Skills = dict[str, Skill[Any, Any]]
IMPORT_TIMEOUT = 120


class ProbeError(DevkitError):
    """The author's code cannot be imported, or ended its process."""


def with_skills(project: Project, module: str, work: Callable[[Skills], T]) -> T:
    """What `work`, which must be picklable, returns for the module's skills."""
    context = multiprocessing.get_context("spawn")
    reader, writer = context.Pipe(duplex=False)
    process = context.Process(target=_serve, args=(writer, project, module, work))
    process.start()
    writer.close()
    try:
        if not reader.poll(IMPORT_TIMEOUT):
            raise ProbeError(f"importing {module} took over {IMPORT_TIMEOUT} s. Move slow work into a resource.")
        if fault := reader.recv():
            raise ProbeError(fault)
        fault, result = reader.recv()
    except EOFError:
        raise ProbeError(f"{module} ended its process. Look for a crash or an exit in its code.") from None
    finally:
        process.kill()
        process.join()
        reader.close()
    if fault:
        raise ProbeError(fault)
    answer: T = result
    return answer


def _serve(parent: Connection, project: Project, module: str, work: Callable[[Skills], Any]) -> None:
    sys.path[:0] = map(str, project.import_roots)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    try:
        forget_bytecode(project.manifest_file(module).parent.rglob("*.py"))
        skills = skills_in(importlib.import_module(module))
    except (Exception, SystemExit) as error:
        parent.send(f"importing {module} failed: {_explain(error, project)}")
        return
    parent.send(None if skills else f"{module} has no skills. Import each @skill function into its __init__.py.")
    try:
        parent.send((None, work(skills)))
    except Exception as error:
        parent.send((_explain(error, project), None))


def _explain(error: BaseException, project: Project) -> str:
    frames = [
        f for f in traceback.extract_tb(error.__traceback__) if Path(f.filename).is_relative_to(project.import_roots[0])
    ]
    place = f" ({frames[-1].filename}:{frames[-1].lineno})" if frames else ""
    missing = isinstance(error, ModuleNotFoundError)
    advice = ". Declare the dependency, and run skctl in the package's environment with `uv run`." if missing else ""
    return f"{type(error).__name__}: {error}{place}{advice}"
