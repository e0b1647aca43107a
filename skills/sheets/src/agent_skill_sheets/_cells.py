"""What reading and writing share."""

from agent_skills_core import ErrorKind, SkillError

Cell = str | bool | int | float | None
Row = list[Cell]
Grid = dict[int, Row]
"""The rows that hold something, by their number from 1. None of them ends in an empty cell."""

MAX_CELLS = 12_000_000
MAX_COLUMNS = 16_384
MAX_ROWS = 1_048_576


def refuse(message: str) -> SkillError:
    """The error for input that cannot be used."""
    return SkillError(ErrorKind.INVALID_INPUT, message, applied=False)
