"""Imports an author's code in a fresh process, so that it need not be installed and cannot end the command."""

import importlib
import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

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
    # Not multiprocessing, which would run the caller's main script again.
    command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin and process.stdout
        timer = threading.Timer(IMPORT_TIMEOUT, process.kill)
        timer.start()
        try:
            with process.stdin:
                pickle.dump((project, module, work), process.stdin)
            fault = pickle.load(process.stdout)
            timer.cancel()
            fault, result = (fault, None) if fault else pickle.load(process.stdout)
        except EOFError:
            reason = f"{module} ended its process, or took over {IMPORT_TIMEOUT} s to import"
            raise ProbeError(f"{reason}. Look for a crash, an exit or slow work in its code.") from None
        finally:
            timer.cancel()
            # A thread of the skill's may never end.
            with suppress(subprocess.TimeoutExpired):
                process.wait(1)
            process.kill()
    if fault:
        raise ProbeError(fault)
    return cast(T, result)


def serve() -> None:
    """The child's side. It answers twice: after the import, and after the work."""
    project, module, work = pickle.load(sys.stdin.buffer)
    sys.path[:0] = map(str, project.import_roots)
    with os.fdopen(os.dup(1), "wb") as parent:
        os.dup2(2, 1)
        sys.stdout = sys.stderr

        def send(answer: Any) -> None:
            pickle.dump(answer, parent)
            parent.flush()

        try:
            forget_bytecode(project.manifest_file(module).parent.rglob("*.py"))
            skills = skills_in(importlib.import_module(module))
        except (Exception, SystemExit) as error:
            send(f"importing {module} failed: {_explain(error, project)}")
            return
        send(None if skills else f"{module} has no skills. Import each @skill function into its __init__.py.")
        try:
            send((None, work(skills)))
        except Exception as error:
            send((_explain(error, project), None))


def _explain(error: BaseException, project: Project) -> str:
    frames = [
        f for f in traceback.extract_tb(error.__traceback__) if Path(f.filename).is_relative_to(project.import_roots[0])
    ]
    place = f" ({frames[-1].filename}:{frames[-1].lineno})" if frames else ""
    missing = isinstance(error, ModuleNotFoundError)
    advice = ". Declare the dependency, and run skctl in the package's environment with `uv run`." if missing else ""
    return f"{type(error).__name__}: {error}{place}{advice}"
