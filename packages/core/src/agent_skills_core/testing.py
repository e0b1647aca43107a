"""Test a skill through the kernel that runs it in production, with fakes in place of its resources."""

import logging
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any, Generic, Self

from pydantic import ValidationError

from agent_skills_core.call import Call, Mode, Progress
from agent_skills_core.definition import InputT, OutputT, Skill
from agent_skills_core.errors import SkillError
from agent_skills_core.filestore import FileStore
from agent_skills_core.kernel import Kernel
from agent_skills_core.manifest import Manifest, ManifestError, build_manifest, manifest_path
from agent_skills_core.network import Network
from agent_skills_core.validation import InputCheck, dotted, explain

__all__ = ["Harness", "check_examples", "check_manifest", "mismatch"]

_logger = logging.getLogger("agent_skills.skill")


class Harness(Generic[InputT, OutputT]):
    """`async with Harness(my_skill, overrides={Mailer: fake}) as harness: await harness.call(...)`.

    There is no retry and no timer: `timeout` only sets what `SkillContext.remaining` counts down from.
    """

    def __init__(
        self,
        skill: Skill[InputT, OutputT],
        *,
        settings: Mapping[str, Any] | None = None,
        overrides: Mapping[Any, Any] | None = None,
        network: Network | Iterable[str] = ("public",),
        file_roots: tuple[Path, ...] = (),
        timeout: float = 30,
    ) -> None:
        self.logs: list[logging.LogRecord] = []
        """What the skill wrote to `SkillContext.log`."""
        self.progress: list[Progress] = []
        self._skill = skill
        self._timeout = timeout
        self._files = FileStore(roots=file_roots)
        package = skill.body.function.__module__.partition(".")[0].removeprefix("agent_skill_")
        network = network if isinstance(network, Network) else Network(network)
        self._kernel = Kernel(package, lambda: settings or {}, {Network: network, **(overrides or {})})
        self._handler = self._kernel.handler(skill)
        self._capture = _Capture(self.logs)

    async def __aenter__(self) -> Self:
        self._level = _logger.level
        _logger.setLevel(logging.DEBUG)
        _logger.addHandler(self._capture)
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        _logger.removeHandler(self._capture)
        _logger.setLevel(self._level)
        await self._kernel.aclose()

    async def call(self, arguments: InputT | Mapping[str, Any], *, idempotency_key: str | None = None) -> OutputT:
        """The skill's result as a model. Raises `SkillError`."""
        call = self._new_call(arguments, "run")
        call.typed, call.idempotency_key = True, idempotency_key
        await self._handler(call)
        assert call.result is not None
        model: OutputT = call.result[1]
        return model

    async def call_json(self, arguments: Any) -> Any:
        """The skill's result as a JSON caller gets it."""
        return await self._handler(self._new_call(arguments, "run"))

    async def preview(self, arguments: InputT | Mapping[str, Any]) -> Any:
        """What a dry run returns, as JSON."""
        return await self._handler(self._new_call(arguments, "preview"))

    async def run_examples(self) -> None:
        """Run each example, and assert that its result holds the fields that the example gives."""
        for number, example in enumerate(self._skill.traits.examples, 1):
            if fault := mismatch(example.output or {}, await self.call_json(example.input)):
                raise AssertionError(f"{self._skill.name}: example {number}: {fault}")

    def _new_call(self, arguments: Any, mode: Mode) -> Call:
        call = Call(self._skill.name, arguments, self._files)
        call.mode, call.on_progress = mode, self.progress.append
        call.deadline = call.attempt_deadline = time.monotonic() + self._timeout
        self._capture.call_ids.add(call.id)
        return call


class _Capture(logging.Handler):
    def __init__(self, records: list[logging.LogRecord]) -> None:
        super().__init__()
        self.call_ids: set[str] = set()
        self._records = records

    def emit(self, record: logging.LogRecord) -> None:
        if getattr(record, "call_id", None) in self.call_ids:
            self._records.append(record)


def mismatch(expected: Any, actual: Any, path: tuple[str | int, ...] = ()) -> str | None:
    """The first place where `actual` differs from `expected`. An object may hold more fields than expected."""
    children: list[tuple[Any, Any]]
    if isinstance(expected, dict) and isinstance(actual, dict):
        if missing := next((key for key in expected if key not in actual), None):
            return f"{dotted((*path, missing))} is missing"
        children = list(expected.items())
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        children = list(enumerate(expected))
    else:
        same = expected == actual and isinstance(expected, bool) == isinstance(actual, bool)
        return None if same else f"{dotted(path) or 'the result'} is {actual!r}, not {expected!r}"
    return next(filter(None, (mismatch(child, actual[key], (*path, key)) for key, child in children)), None)


def check_examples(skill: Skill[Any, Any]) -> None:
    """Assert that each example fits the skill's models, without running it. An output may leave fields out."""
    check = InputCheck(skill.input)
    for number, example in enumerate(skill.traits.examples, 1):
        try:
            check(Call(skill.name, example.input, FileStore()))
            skill.output.model_validate(example.output or {}, by_name=True)
        except SkillError as error:
            raise AssertionError(f"{skill.name}: example {number}: {error}") from None
        except ValidationError as error:
            if any(fault["type"] != "missing" for fault in error.errors()):
                raise AssertionError(f"{skill.name}: example {number}: invalid output: {explain(error)}") from None


def check_manifest(module: ModuleType | str) -> None:
    """Assert that the module's committed `skill.json` is in step with its code."""
    name = module if isinstance(module, str) else module.__name__
    try:
        stale = Manifest.read(manifest_path(name)).to_json() != build_manifest(name).to_json()
    except ManifestError as error:
        raise AssertionError(str(error)) from None
    if stale:
        raise AssertionError(f"the manifest of {name} is out of date. Run: python -m agent_skills_core.manifest {name}")
