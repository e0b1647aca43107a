"""What the interpreter asks of whoever makes its calls."""

from typing import Any, NamedTuple, Protocol


class StepCall(NamedTuple):
    """One call of a skill."""

    key: str
    """The same in every life of a run, and unique in it: `mail`, `pages[3]`, `mail:undo`, `pages[3]:undo`."""
    skill: str
    arguments: Any
    timeout: float | None = None
    retry: int | None = None
    approval: bool = False


class Steps(Protocol):
    """Makes the calls of one run."""

    async def call(self, step: StepCall) -> Any:
        """The JSON result. Raises `SkillError`. Any other exception ends the run, with nothing undone."""

    def began(self, key: str) -> bool:
        """Whether an earlier life of the run started this call. It is then made again even after a failure."""

    def skipped(self, key: str) -> None:
        """Note that a step will not run."""

    def failing(self) -> None:
        """Note that the flow has failed, so that no call goes on waiting for approval."""


WITHHELD: Any = object()
"""What `Steps.call` gives for a call that a dry run did not make."""
