"""Prints a call's items and its outcome, for a person or for a program."""

import asyncio
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from agent_skills_core import Effect, ErrorKind, SkillError
from agent_skills_core.filestore import FileStore
from agent_skills_core.spec import SkillSpec
from agent_skills_runtime import Outcome

from skctl.console import Console
from skctl.downloads import Downloads
from skctl.exits import Exit, exit_for
from skctl.layout import indent, outline
from skctl.shapes import Shape


class Report:
    """The output of one call."""

    def __init__(self, console: Console, options: Namespace, spec: SkillSpec, files: FileStore) -> None:
        self._console = console
        self._spec = spec
        self._dry_run = options.dry_run
        self._verbose = options.verbose
        self._json = options.json or options.json_lines
        # A preview is not of the output's shape.
        self._shape = Shape({} if options.dry_run else spec.output_schema)
        self._downloads = Downloads(files, None if options.dry_run else options.output_dir, for_person=not self._json)
        self._items = 0
        self._broken: OSError | None = None
        self.streams = spec.stream and not options.dry_run and (options.json_lines or not options.json)

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Around the call: raises the error that stopped its items from being printed."""
        try:
            yield
        finally:
            if self._broken:
                raise self._broken

    async def item(self, item: Any) -> None:
        """Print one item of a stream."""
        try:
            self._print_item(item)
        except OSError as error:
            # Any other exception would be reported as the skill's own failure.
            self._broken = error
            if task := asyncio.current_task():
                task.cancel()
            await asyncio.sleep(0)

    def finish(self, outcome: Outcome) -> int:
        """Print the outcome, and return the exit code."""
        data = outcome.data
        if self.streams and data is not None:
            for item in data["items"][self._items :]:  # A stored outcome arrives whole.
                self._print_item(item)
            data = {"items": []}
        data = self._downloads.receive(data, self._shape)
        if self._json:
            self._console.json(outcome.to_json() | {"data": data})
        elif outcome.error is not None:
            self._explain(outcome.error)
        else:
            if data is not None and not self.streams:
                self._console.print(outline(data))
            if self._dry_run and "flow" in self._spec.metadata:
                self._console.say("Dry run: only reads ran. Steps under `later` wait for a write that was held back.")
            elif self._dry_run:
                self._console.say("Dry run: the input is valid, and the skill did not run.")
            elif outcome.cached:
                self._console.say("This is a stored result: the skill did not run again.")
        for failure in self._downloads.failures:
            self._console.say(f"error: {failure}")
        if outcome.error is not None:
            return exit_for(outcome.error.kind)
        return Exit.OTHER if self._downloads.failures else Exit.SUCCESS

    def _print_item(self, item: Any) -> None:
        item = self._downloads.receive(item, self._shape.field("items").item())
        self._items += 1
        if self._json:
            self._console.json({"item": item})
        else:
            self._console.print(indent(outline(item), "- "))

    def _explain(self, error: SkillError) -> None:
        self._console.say(f"error ({error.kind}): {error}")
        if error.kind is ErrorKind.INVALID_INPUT and "flow" not in self._spec.metadata:
            self._console.say(f"See `skctl run {self._spec.name} --help`.")
        if error.kind is ErrorKind.INTERNAL and not self._verbose:
            self._console.say("-v shows where it failed.")
        if self._spec.effect is Effect.WRITE and error.applied is not False and not self._dry_run:
            self._console.say("The effect may have happened. Check before you run it again.")
