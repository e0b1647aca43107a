"""The nearest known name, for error messages."""

from collections.abc import Iterable
from difflib import get_close_matches


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """` (did you mean "x"?)`, or nothing when no name is near."""
    by_folded = {candidate.lower(): candidate for candidate in known}
    matches = get_close_matches(name[:100].lower(), by_folded, n=1)
    return f' (did you mean "{by_folded[matches[0]]}"?)' if matches else ""
