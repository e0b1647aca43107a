"""The files in a result: saved on request, and never shown to a person as base64."""

import base64
import itertools
import shutil
import tempfile
from pathlib import Path
from typing import Any

from agent_skills_core import File
from agent_skills_core.filestore import FileStore

from skctl.exits import CommandError
from skctl.shapes import Shape


class Downloads:
    """Saves result files in `folder`, if there is one. A name that is taken gets a number."""

    def __init__(self, store: FileStore, folder: Path | None, *, for_person: bool) -> None:
        self._store = store
        self._folder = folder
        self._for_person = for_person
        self.owner = ""
        """The caller whose files they are."""
        self.failures: list[str] = []
        if folder is not None:
            # Before the call, which may be one that cannot be repeated.
            try:
                folder.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=folder).close()
            except OSError as error:
                raise CommandError(f'cannot use "{folder}" as --output-dir: {error.strerror}') from None

    def receive(self, data: Any, shape: Shape) -> Any:
        """`data` as it should be printed."""
        return shape.rewrite(data, self._receive) if self._folder or self._for_person else data

    def _receive(self, value: Any, shape: Shape) -> Any:
        is_file = isinstance(value, dict) and value.keys() in ({"name", "size", "base64"}, {"name", "size", "ref"})
        if not is_file or (shape.types and not shape.types & {"file", "any"}):
            return value
        path = None
        if self._folder is not None:
            try:
                path = _save(self._open(value), self._folder)
            except (OSError, ValueError, TypeError) as error:
                self.failures.append(f'the call ran, but "{value["name"]}" could not be saved: {error}')
        if self._for_person:
            where = f"saved as {path}" if path else "not saved" if self._folder else "save it with --output-dir"
            return f"{value['name']} ({value['size']} bytes, {where})"
        return {"name": value["name"], "size": value["size"], "path": str(path)} if path else value

    def _open(self, wire: dict[str, Any]) -> File:
        if "ref" in wire:
            return self._store.open_ref(wire["ref"], self.owner)
        return File.from_bytes(wire["name"], base64.b64decode(wire["base64"]))


def _save(file: File, folder: Path) -> Path:
    name, numbers = Path(file.name), itertools.count(2)
    path = folder / name
    while True:
        try:
            with file.open() as reader, path.open("xb") as writer:
                shutil.copyfileobj(reader, writer)
            return path
        except FileExistsError:
            path = folder / f"{name.stem}-{next(numbers)}{name.suffix}"
