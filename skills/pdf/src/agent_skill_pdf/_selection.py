"""Which pages the caller means."""

import re

from agent_skills_core import ErrorKind, SkillError

_DASH = re.compile(r" ?(?:[-–—]|\.\.|to) ?")
_RANGE = re.compile(r"(\d{1,9})(-(\d{1,9}|end|last)?)?")
_MOST_RANGES = 10_000


def select_pages(pages: list[int] | int | str | None, count: int) -> list[int]:
    """The page numbers in the order given, each once. A range may run past the end, but must start in the file."""
    if isinstance(pages, str):
        ranges = _parse(pages, count)
    else:
        ranges = [(number, number) for number in ([pages] if isinstance(pages, int) else pages or [])]
    chosen: dict[int, None] = {}
    for first, last in ranges or [(1, count)]:
        if not 1 <= first <= count:
            raise _invalid(f"there is no page {first}. This file's pages are numbered 1 to {count}.")
        if last < first:
            raise _invalid(f"{first}-{last} runs backwards. Write {last}-{first}.")
        chosen.update(dict.fromkeys(range(first, min(last, count) + 1)))
    return list(chosen)


def _parse(text: str, count: int) -> list[tuple[int, int]]:
    parts = re.findall(r"[^ ,;，]+", _DASH.sub("-", " ".join(text.lower().split())).strip("[]"))
    if len(parts) > _MOST_RANGES:
        raise _invalid(f"more than {_MOST_RANGES} ranges. Join them, or make several calls.")
    ranges = []
    for part in parts:
        if part == "all":
            ranges.append((1, count))
        elif part == "last":
            ranges.append((count, count))
        elif match := _RANGE.fullmatch(part):
            first, dash, last = match.groups("")
            ranges.append((int(first), int(last) if last.isdecimal() else count if dash else int(first)))
        else:
            raise _invalid('write page numbers and ranges, such as "1-3,7" or "10-".')
    return ranges


def _invalid(message: str) -> SkillError:
    return SkillError(ErrorKind.INVALID_INPUT, f"pages: {message}")
