"""What a run has done to the world, and how it is taken back."""

from collections.abc import Callable
from typing import NamedTuple

from agent_skills_core import SkillError

from agent_skills_flows.engine.steps import StepCall, Steps

_NAMED = 5


class Done(NamedTuple):
    """A call that succeeded, and that wrote or can be undone."""

    place: tuple[int, int]
    """The step's and the item's position, which unlike the order of finishing is the same in every life."""
    key: str
    undo: Callable[[], StepCall] | None


class Effects:
    """The ledger of one run."""

    def __init__(self) -> None:
        self.done: list[Done] = []
        self.doubtful: list[str] = []
        """Writes that failed, and may have happened."""

    async def unwind(self, key: str, error: SkillError, steps: Steps) -> SkillError:
        """Undo in reverse, and give the error of the whole flow. An undo that fails does not stop the others."""
        undone, standing, stuck = [], [], []
        for done in sorted(self.done, key=lambda done: done.place, reverse=True):
            if done.undo is None:
                standing.append(done.key)
                continue
            try:
                await steps.call(done.undo())
                undone.append(done.key)
            except SkillError as failure:
                stuck.append(f"{done.key} ({failure.message})")
        groups = {"Undone": undone, "Undo failed": stuck, "Done and not undone": standing, "In doubt": self.doubtful}
        notes = [f"{label}: {_some(keys)}." for label, keys in groups.items() if keys]
        message = " ".join([f"{key} failed: {error.message.rstrip('.')}.", *notes])
        # What was undone did happen, and may have been seen, so the flow is not called safe to repeat.
        applied = True if standing or stuck else None if self.done or self.doubtful else False
        return SkillError(error.kind, message, error.retry_after if applied is False else None, applied)


def _some(keys: list[str]) -> str:
    return ", ".join(keys[:_NAMED]) + (f" and {len(keys) - _NAMED} more" if len(keys) > _NAMED else "")
