"""A package's workers: started on first use, stopped when idle, replaced when they die."""

import asyncio
import itertools
import math
from collections.abc import Callable, Mapping
from time import monotonic
from typing import Any
from weakref import WeakSet

from agent_skills_core import ErrorKind, SkillError
from agent_skills_core.call import Call, Handler
from agent_skills_core.frames import Frame
from agent_skills_core.manifest import Manifest
from agent_skills_core.spec import SkillSpec

from agent_skills_runtime.executors.child import Launch
from agent_skills_runtime.executors.files import Handover, has_files
from agent_skills_runtime.executors.worker import Worker
from agent_skills_runtime.host import Collateral
from agent_skills_runtime.settings import WorkerSettings

FREE_CRASHES = 3
LONGEST_BACK_OFF = 10.0
QUARANTINES_PER_SKILL = 4


class WorkerPool:
    """The executor for `isolation = "process"`."""

    def __init__(
        self,
        launch: Launch,
        manifest: Manifest,
        load: Mapping[str, Any] | None,
        settings: WorkerSettings,
        before_start: Callable[[], None] | None = None,
    ) -> None:
        self._launch = launch
        self._manifest = manifest
        self._load = load
        self._settings = settings
        self._before_start = before_start
        self._hello: Frame | None = None
        self._workers: list[Worker] = []
        self._quarantine: dict[tuple[str, int], Worker] = {}
        self._lives: set[asyncio.Task[None]] = set()
        self._suspects: WeakSet[Call] = WeakSet()
        self._used = 0.0
        self._idle_timer: asyncio.TimerHandle | None = None
        self._crashes = 0
        self._deaths = 0
        self._last_crashed: Worker | None = None
        self._resume = 0.0
        self._closed = False

    @property
    def state(self) -> dict[str, int]:
        """For metrics: how many workers run, and how many have died, since a call last succeeded and in all."""
        workers = len(self._workers) + len(self._quarantine)
        return {"workers": workers, "worker_crashes": self._crashes, "worker_deaths": self._deaths}

    def handler(self, spec: SkillSpec) -> Handler:
        takes_files, gives_files = has_files(spec.input_schema), has_files(spec.output_schema)
        turns = itertools.cycle(range(QUARANTINES_PER_SKILL))

        async def handle(call: Call) -> Any:
            worker = handover = None
            try:
                # Nobody knows which call killed a worker, so its calls are retried apart from all others.
                suspect = call.attempts > 1 and call in self._suspects
                worker = self._quarantined((spec.name, next(turns))) if suspect else self._pick()
                worker.users += 1
                if worker.greeting is None:
                    await self._started(worker)
                frame = _call_frame(call)
                if takes_files or gives_files:
                    handover = Handover(call, worker.child.folder, worker.child.confined)
                if handover and takes_files:
                    frame["arguments"] = await asyncio.to_thread(handover.arguments, spec.input_schema)
                    frame["files"] = handover.paths
                data = await _converse(worker, frame, call, spec, handover if gives_files else None)
                self._crashes = 0
                return data
            except SkillError as error:
                if error.kind is ErrorKind.CRASHED:
                    self._suspects.add(call)
                error.message = f"{call.skill}: {error.message.removeprefix(f'{call.skill}: ')}"
                raise
            finally:
                if handover:
                    handover.close()
                if worker:
                    self._leave(worker)

        return handle

    async def check(self) -> None:
        worker = self._pick()
        worker.users += 1
        try:
            await self._started(worker)
            if self._load is not None:
                inbox = worker.request({"type": "check"})
                try:
                    await worker.next(inbox)
                finally:
                    worker.finish(inbox)
        finally:
            self._leave(worker)

    async def aclose(self) -> None:
        self._closed = True
        if self._idle_timer:
            self._idle_timer.cancel()
        for worker in [*self._workers, *self._quarantine.values()]:
            worker.stop()
        await asyncio.gather(*self._lives)

    def _pick(self) -> Worker:
        workers, most = self._workers, self._launch.limits.workers
        if most == 1 and workers:
            return workers[0]
        worker = min(workers, key=lambda worker: worker.users, default=None)
        if worker and not (worker.users and len(workers) < most and monotonic() >= self._resume):
            return worker
        if (wait := self._resume - monotonic()) > 0:
            last = self._last_crashed and self._last_crashed.failure
            kind = ErrorKind.MISCONFIGURED if last and last.kind is ErrorKind.MISCONFIGURED else ErrorKind.UNAVAILABLE
            message = f"{last or 'a worker died'}. After {self._crashes} failures in a row, the next start has to wait."
            raise Collateral(kind, message, retry_after=round(wait, 3), applied=False)
        workers.append(worker := self._start())
        if self._idle_timer is None:
            self._stop_idle()
        return worker

    def _quarantined(self, key: tuple[str, int]) -> Worker:
        if key not in self._quarantine:
            self._quarantine[key] = self._start()
        return self._quarantine[key]

    def _start(self) -> Worker:
        if self._closed:
            raise SkillError(ErrorKind.UNAVAILABLE, f"package {self._launch.package} is closed", applied=False)
        if self._before_start:
            self._before_start()
        if self._hello is None:
            skills = [{"name": s.name, "effect": s.effect, "stream": s.stream} for s in self._manifest.skills]
            self._hello = {"load": self._load, "skills": skills, "settings": self._settings()}
            if self._load is not None:
                self._hello["network"] = self._launch.network().to_json()
        worker = Worker(self._launch, self._hello, self._settings.redactor(self._hello["settings"]), self._ended)
        self._lives.add(worker.life)
        worker.life.add_done_callback(self._lives.discard)
        self._used = monotonic()
        return worker

    async def _started(self, worker: Worker) -> None:
        await worker.settled.wait()
        if worker.greeting is None:
            failure = worker.failure or SkillError(ErrorKind.UNAVAILABLE, "its worker was stopped")
            raise SkillError(failure.kind, failure.message, applied=False)

    def _leave(self, worker: Worker) -> None:
        self._used = monotonic()
        worker.leave()
        if self._quarantine and not worker.users and worker in self._quarantine.values():
            worker.stop()

    def _ended(self, worker: Worker, crashed: bool) -> None:
        self._deaths += crashed and (worker in self._workers or worker in self._quarantine.values())
        self._quarantine = {key: other for key, other in self._quarantine.items() if other is not worker}
        if worker in self._workers:
            self._workers.remove(worker)
            if crashed:
                self._crashes, self._last_crashed = self._crashes + 1, worker
                if self._crashes >= FREE_CRASHES:
                    pause = 0.25 * 2.0 ** min(self._crashes - FREE_CRASHES, 10)
                    self._resume = monotonic() + min(pause, LONGEST_BACK_OFF)

    def _stop_idle(self) -> None:
        timeout = self._launch.limits.idle_timeout
        wait = self._used + timeout - monotonic()
        if wait <= 0:
            for worker in [worker for worker in self._workers if not worker.users]:
                worker.stop()
        loop = asyncio.get_running_loop()
        self._idle_timer = loop.call_later(wait if wait > 0 else timeout, self._stop_idle) if self._workers else None


def _call_frame(call: Call) -> Frame:
    frame = {
        "type": "call",
        "id": 0,
        "skill": call.skill,
        "mode": call.mode,
        "call_id": call.id,
        "arguments": call.arguments,
    }
    if call.attempt_deadline != math.inf:
        frame["timeout"] = int((call.attempt_deadline - monotonic()) * 1000 + 1) / 1000
    if call.idempotency_key is not None:
        frame["idempotency_key"] = call.idempotency_key
    if call.traceparent is not None:
        frame["traceparent"] = call.traceparent
    if call.on_progress is not None:
        frame["progress"] = True
    if call.on_item is not None:
        frame["stream"] = True
    return frame


async def _converse(worker: Worker, frame: Frame, call: Call, spec: SkillSpec, files: Handover | None) -> Any:
    inbox, items = worker.request(frame, call), []
    call.started = call.mode == "run"
    try:
        while (reply := await worker.next(inbox))["type"] == "item":
            item = reply.get("data")
            if files:
                [item] = (await asyncio.to_thread(files.result, {"items": [item]}, spec.output_schema))["items"]
            if call.on_item is None or call.stored:
                items.append(item)
            if call.on_item is not None:
                call.streamed = True
                await call.on_item(item)
            worker.more(inbox)
    except SkillError as error:
        if not call.started:
            error.applied = False
        raise
    finally:
        worker.finish(inbox)
    data = reply.get("data")
    if items:
        return {"items": items}
    return await asyncio.to_thread(files.result, data, spec.output_schema) if files and call.mode != "inspect" else data
