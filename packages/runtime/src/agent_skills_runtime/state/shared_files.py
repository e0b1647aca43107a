"""Files in the shared database. The state folder holds copies of those that this machine has used."""

import asyncio
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from agent_skills_core import File
from agent_skills_core.filestore import REF_LIFETIME, expiry_of

from agent_skills_runtime.state.database import Database, Disconnected, StoreError
from agent_skills_runtime.state.files import Files

CHUNK = 1 << 20
_SWEEP_INTERVAL = 600
_HELD = "EXISTS (SELECT 1 FROM file_holds WHERE file_holds.place = files.place)"
_LIVE = f"place = ? AND chunks IS NOT NULL AND (expires > ? OR {_HELD})"
"""A file has its count of chunks only once all of them are there."""


class SharedFiles(Files):
    """Files move a chunk at a time, so a large one fills no memory and holds up no other work."""

    def __init__(self, folder: Path, roots: Iterable[Path], database: Database) -> None:
        super().__init__(folder, roots)
        self._database = database
        self._purged = 0.0

    async def fetch(self, ref: str, caller: str) -> File:
        place = self.place(ref, caller) if expiry_of(ref) else None
        if place and not (expiry_of(ref) > time.time() and place.is_dir()):
            lease = place / "lease"
            rows = await self._database.query(f"SELECT name, chunks FROM files WHERE {_LIVE}", place.name, time.time())
            if rows:
                if not place.is_dir():
                    await self._download(place, rows[0][0].decode(), rows[0][1])
                lease.touch()
                os.utime(lease, (time.time(),) * 2)  # The clock that the expiry is measured on.
            else:
                lease.unlink(missing_ok=True)
        return self.open_ref(ref, caller)

    async def share(self, ref: str, caller: str) -> None:
        try:
            file = self.open_ref(ref, caller)
        except ValueError:
            return
        upload = partial(self._upload, self.place(ref, caller).name, file)
        try:
            # A lost connection ends the generator, so each try starts a new one.
            steps: list[Iterator[bool]] = []

            def step() -> bool:
                current = steps.pop() if steps else upload()
                more = next(current, False)
                steps.append(current)
                return more

            while await self._database.run(step):
                pass
        except Disconnected:
            self._database.owe("a file", lambda: list(upload()))
            raise

    async def hold(self, ref: str, caller: str, holder: str) -> bool:
        if not expiry_of(ref):
            return False
        await self.share(ref, caller)
        sql = (
            f"INSERT INTO file_holds SELECT place, ? FROM files WHERE {_LIVE} "
            "ON CONFLICT (place, holder) DO UPDATE SET holder = excluded.holder RETURNING 1"
        )
        return bool(await self._database.query(sql, holder, self.place(ref, caller).name, time.time()))

    async def release(self, holder: str) -> None:
        await self._database.query("DELETE FROM file_holds WHERE holder = ?", holder)

    def is_held(self, place: Path) -> bool:
        """The holds are in the database. A copy stays for a while after `fetch` last found its file there."""
        try:
            return (place / "lease").stat().st_mtime > time.time() - REF_LIFETIME
        except FileNotFoundError:
            return False

    def _upload(self, place: str, file: File) -> Iterator[bool]:
        sql, now = self._database.sql, time.time()
        if now - self._purged > _SWEEP_INTERVAL:
            self._purged = now
            sql(f"DELETE FROM files WHERE expires < ? AND NOT {_HELD}", now - _SWEEP_INTERVAL)
        if sql("SELECT 1 FROM files WHERE place = ? AND chunks IS NOT NULL", place):
            return
        sql("INSERT INTO files VALUES (?, ?, ?) ON CONFLICT DO NOTHING", place, file.name.encode(), expiry_of(place))
        count = 0
        with file.open() as reader:
            while data := reader.read(CHUNK):
                sql("INSERT INTO file_chunks VALUES (?, ?, ?) ON CONFLICT DO NOTHING", place, count, data)
                count += 1
                yield True
        sql("UPDATE files SET chunks = ? WHERE place = ?", count, place)

    async def _download(self, place: Path, name: str, chunks: int) -> None:
        _, content = await asyncio.to_thread(self.reserve, name, "")  # Swept like any other, should this process die.
        try:
            with content.open("wb") as writer:
                for number in range(chunks):
                    sql = "SELECT data FROM file_chunks WHERE place = ? AND number = ?"
                    if not (rows := await self._database.query(sql, place.name, number)):
                        raise StoreError("the file expired while it was being fetched")
                    await asyncio.to_thread(writer.write, rows[0][0])
            with suppress(OSError):  # Another call was faster.
                content.parent.rename(place)
        finally:
            shutil.rmtree(content.parent, ignore_errors=True)
