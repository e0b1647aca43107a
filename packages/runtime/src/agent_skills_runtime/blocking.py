"""`BlockingRuntime`: the same runtime for code that is not async."""

import asyncio
import os
import threading
from collections.abc import Callable, Coroutine, Generator, Iterable, Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack, overload

from agent_skills_core import Contract, Items, Skill
from agent_skills_core.definition import InputT, OutputT

from agent_skills_runtime.calling import AnySkill
from agent_skills_runtime.config import FILE_NAME, Config
from agent_skills_runtime.options import CallOptions, HostOptions
from agent_skills_runtime.outcome import Outcome
from agent_skills_runtime.package import Problem, SkillInfo
from agent_skills_runtime.report import ReloadReport
from agent_skills_runtime.runtime import Runtime
from agent_skills_runtime.search import Match
from agent_skills_runtime.stats import SkillStats
from agent_skills_runtime.swap import Listener, Veto
from agent_skills_runtime.watch import Watcher

if TYPE_CHECKING:
    from agent_skills_runtime.slash.reading import SlashOutcome
    from agent_skills_runtime.toolset import BlockingToolset, ToolsetOptions

T = TypeVar("T")


class BlockingRuntime:
    """A `Runtime` on a thread of its own. Any number of threads may call it, even from inside an event loop."""

    def __init__(
        self,
        skills: Iterable[Skill[Any, Any]] | None = None,
        *,
        config: Config | Mapping[str, Any] | None = None,
        **options: Unpack[HostOptions],
    ) -> None:
        self._runtime = Runtime(skills, config=config, **options)
        self._loop = asyncio.new_event_loop()
        self._stop = asyncio.Event()
        self._thread = threading.Thread(target=self._serve, name="skill-runtime", daemon=True)
        self._thread.start()

    @classmethod
    def discover(cls, **options: Unpack[HostOptions]) -> Self:
        """See `Runtime.discover`."""
        blocking = cls(config=Config.load(), **options)
        blocking._runtime.follow(FILE_NAME)
        return blocking

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], **options: Unpack[HostOptions]) -> Self:
        """See `Runtime.from_file`."""
        return cls(config=Config.load(path), **options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the runtime and end its thread."""
        if self._thread.is_alive():
            self.wait(self._runtime.aclose())
            self._loop.call_soon_threadsafe(self._stop.set)
            self._thread.join()

    def reload(self) -> ReloadReport:
        """See `Runtime.reload`."""
        return self.wait(self._runtime.reload())

    def watch(self, interval: float = 0.5) -> ExitStack:
        """See `Runtime.watch`. Stop it with `close()`, or at the end of a `with`."""

        async def start() -> Watcher:
            return self._runtime.watch(interval)

        watcher, stack = self.wait(start()), ExitStack()
        stack.callback(lambda: watcher.task.done() or self.wait(watcher.aclose()))
        return stack

    def on_reload(self, listener: Listener) -> Callable[[], None]:
        """See `Runtime.on_reload`. The listener runs on the runtime's thread."""
        return self._runtime.on_reload(listener)

    def before_reload(self, veto: Veto) -> Callable[[], None]:
        """See `Runtime.before_reload`. The veto runs on the runtime's thread."""
        return self._runtime.before_reload(veto)

    def skills(self) -> list[SkillInfo]:
        """See `Runtime.skills`."""
        return self._runtime.skills()

    def describe(self, name: str) -> SkillInfo:
        """See `Runtime.describe`."""
        return self._runtime.describe(name)

    def search(self, query: str, limit: int = 5) -> list[Match]:
        """See `Runtime.search`."""
        return self.wait(self._runtime.search(query, limit))

    def toolset(self, **options: "Unpack[ToolsetOptions]") -> "BlockingToolset":
        """See `Runtime.toolset`."""
        from agent_skills_runtime.toolset import BlockingToolset

        return BlockingToolset(self._runtime.toolset(**options), self.wait)

    @property
    def problems(self) -> list[Problem]:
        """See `Runtime.problems`."""
        return self._runtime.problems

    def stats(self) -> dict[str, SkillStats]:
        """See `Runtime.stats`."""
        return self._runtime.stats()

    @overload
    def call(
        self, skill: Skill[InputT, OutputT] | Contract[InputT, OutputT], arguments: InputT, **o: Unpack[CallOptions]
    ) -> OutputT: ...
    @overload
    def call(self, skill: str, arguments: Any = None, **o: Unpack[CallOptions]) -> Any: ...
    def call(self, skill: Any, arguments: Any = None, **o: Unpack[CallOptions]) -> Any:
        """See `Runtime.call`."""
        return self.wait(self._runtime.call(skill, arguments, **o))

    def run(
        self, skill: AnySkill, arguments: Any = None, *, dry_run: bool = False, **o: Unpack[CallOptions]
    ) -> Outcome:
        """See `Runtime.run`."""
        return self.wait(self._runtime.run(skill, arguments, dry_run=dry_run, **o))

    def slash(self, line: str, *, dry_run: bool = False, **o: Unpack[CallOptions]) -> "SlashOutcome":
        """See `Runtime.slash`."""
        return self.wait(self._runtime.slash(line, dry_run=dry_run, **o))

    @overload
    def stream(
        self, skill: Skill[InputT, Items[OutputT]], arguments: InputT, **o: Unpack[CallOptions]
    ) -> Generator[OutputT]: ...
    @overload
    def stream(self, skill: str, arguments: Any = None, **o: Unpack[CallOptions]) -> Generator[Any]: ...
    def stream(self, skill: Any, arguments: Any = None, **o: Unpack[CallOptions]) -> Generator[Any]:
        """See `Runtime.stream`."""
        items = self._runtime.stream(skill, arguments, **o)

        async def step() -> Any:
            return await anext(items, items)

        async def stop() -> None:
            while items.ag_running:  # type: ignore[attr-defined]  # An interrupted step is still unwinding.
                await asyncio.sleep(0.001)
            await items.aclose()

        try:
            while (item := self.wait(step())) is not items:
                yield item
        finally:
            if self._thread.is_alive():
                self.wait(stop())

    def wait(self, work: Coroutine[Any, Any, T]) -> T:
        """Run `work` on the runtime's loop. An interrupt, such as Ctrl-C, cancels it."""
        if not self._thread.is_alive() or threading.current_thread() is self._thread:
            work.close()
            raise RuntimeError("this BlockingRuntime is closed, or was called from one of its own async skills")
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._stop.wait())
