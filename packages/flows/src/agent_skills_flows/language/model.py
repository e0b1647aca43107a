"""A flow as it was read. A scope maps `input`, `item` and the id of each step that has a result to JSON values."""

from dataclasses import dataclass, field
from typing import Literal

from agent_skills_core.spec import Schema

from agent_skills_flows.language.conditions import Condition
from agent_skills_flows.language.templates import Place, Template

OnError = Literal["fail", "continue", "value", "collect"]


@dataclass(frozen=True, eq=False)
class Undo:
    """Takes back one call. In its scope the step's own id is that call's result, and `item` is that call's item."""

    skill: str
    input: Template
    timeout: float | None = None
    retry: int | None = None


@dataclass(frozen=True, eq=False)
class Step:
    """A step that is skipped has no entry in the scope, and the steps that need it still run."""

    id: str
    skill: str
    input: Template
    needs: tuple[str, ...]
    """The steps that end before this one starts: `after`, and every step that it refers to."""
    place: Place
    when: Condition | None
    """Decided once, before `for_each` is read."""
    for_each: Template | None
    max_items: int
    concurrency: int
    on_error: OnError
    """What a failed call gives. `continue`: no entry in the scope, or under `for_each` none in the list.
    `value`: `fallback`. `collect`, only under `for_each`: the step's result is
    `{"items": [results], "errors": [{"index", "item", "kind", "message"}]}`."""
    fallback: Template | None
    timeout: float | None
    retry: int | None
    approval: bool
    undo: Undo | None


@dataclass(frozen=True, eq=False)
class Flow:
    """`steps` is in the file's order, but for a step that had to move after those it needs."""

    name: str
    description: str
    version: str
    input: Schema
    steps: tuple[Step, ...]
    output: Template
    """Renders to an object, with null for whatever has no value."""
    durable: bool | None
    """As written. What holds is in the contract: `metadata["flow"]["durable"]`."""
    tags: tuple[str, ...]
    file: str
    text: str = field(repr=False)
    """What `parse` makes this flow from."""
    lines: dict[Place, int] = field(repr=False)

    @property
    def skills(self) -> set[str]:
        """Every skill that it may call, as written."""
        return {call.skill for step in self.steps for call in (step, step.undo) if call}
