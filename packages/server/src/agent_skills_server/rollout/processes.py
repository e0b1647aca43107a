"""Has all processes of one server reload, or none: each prepares and votes, and switches once all have agreed."""

import asyncio
import json
import logging
import os
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from agent_skills_runtime.report import Refusal, ReloadReport
from agent_skills_runtime.swap import Conditions
from filelock import FileLock, Timeout

from agent_skills_server.gateway import Gateway
from agent_skills_server.rollout.roster import Roster
from agent_skills_server.snapshots import SERVER_ID_VARIABLE

GRACE = 10.0
"""Seconds that the processes get to switch, once all have agreed."""
_TICK = 0.1
_LATE = "it was not ready in time, and keeps its config. See its log, or raise --timeout."
_logger = logging.getLogger("agent_skills.server")


class Processes:
    """They meet in a folder that lasts for one roll-out. Its removal calls the roll-out off."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        group = os.environ.get(SERVER_ID_VARIABLE)
        self._folder = gateway.runtime.config.state / "rollouts" / group if group else None

    async def __aenter__(self) -> Self:
        if self._folder:
            self._task = asyncio.create_task(self._follow(self._folder))
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        if self._folder:
            self._task.cancel()

    async def reload(self, digest: str, seconds: float) -> dict[str, Any]:
        """The report of a reload to the config with this digest, as JSON values."""
        try:
            if self._folder is None:
                async with asyncio.timeout(seconds):
                    return (await self._gateway.runtime.reload(Conditions(digest))).to_json()
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            meeting = TemporaryDirectory(dir=self._folder, ignore_cleanup_errors=True)
            with meeting as place, FileLock(self._folder / "lock", timeout=0):
                return await self._lead(Path(place), digest, seconds)
        except Timeout:
            return _refused("another roll-out is under way on this server")
        except TimeoutError:
            return _refused(_LATE)

    async def _lead(self, place: Path, digest: str, seconds: float) -> dict[str, Any]:
        _write(place / "order", {"digest": digest, "until": time.monotonic() + seconds + GRACE})
        async with asyncio.timeout(seconds):
            votes = await self._gather(place, "vote")
        if all(vote["ok"] for vote in votes):
            (place / "switch").touch()
            try:
                async with asyncio.timeout(GRACE):
                    votes = await self._gather(place, "report")
            except TimeoutError:
                return _refused("a process did not confirm the switch, which others have made. Deploy again.")
        return min(votes, key=lambda report: (report["ok"], not report.get("changed")))

    async def _gather(self, place: Path, kind: str) -> list[dict[str, Any]]:
        while True:
            answers = {int(file.stem): json.loads(file.read_bytes()) for file in place.glob(f"*.{kind}")}
            serving = Roster.joined[0].serving() if Roster.joined else {os.getpid()}
            if serving <= answers.keys() or not all(answer["ok"] for answer in answers.values()):
                return list(answers.values())
            await asyncio.sleep(_TICK)

    async def _follow(self, folder: Path) -> None:
        while True:
            try:
                for order in list(folder.glob("*/order")):
                    with suppress(FileNotFoundError):
                        await self._take_part(order.parent, **json.loads(order.read_bytes()))
            except OSError as error:
                _logger.error("this process cannot take part in a roll-out: %s", error)
            await asyncio.sleep(_TICK)

    async def _take_part(self, place: Path, digest: str, until: float) -> None:
        vote = place / f"{os.getpid()}.vote"

        async def agreed() -> bool:
            with suppress(FileNotFoundError):
                _write(vote, {"ok": True})
            while vote.exists() and time.monotonic() < until:
                if (place / "switch").exists():
                    return True
                await asyncio.sleep(_TICK)
            return False

        if not vote.exists() and time.monotonic() < until:
            report = (await self._gateway.runtime.reload(Conditions(digest, agreed))).to_json()
            _write(vote.with_suffix(".report") if vote.exists() else vote, report)


def _write(file: Path, value: object) -> None:
    draft = file.with_suffix(".draft")
    draft.write_text(json.dumps(value))
    draft.replace(file)


def _refused(reason: str) -> dict[str, Any]:
    return ReloadReport(refused=(Refusal(None, reason),)).to_json()
