"""Slips in hand-written JSON and TOML that a parser passes over, or reports without their cause."""

import re
from typing import Any

_CAUSES = {
    r"\x00": "Save the file as UTF-8, not UTF-16.",
    r"^\s*```": "Remove the lines of backticks around it.",
    r"^(<{7}|={7}|>{7})": "Finish the merge that left its marker there.",
    r"^\s*(//|/\*|#)": "Remove the comment.",
    r"[=:\[{,]\s*[\u201c\u2018]|^\s*[\u201c\u2018]": "Replace the curly quotes with straight ones.",
    r"[\xa0\u200b\u3000]": "Replace the no-break or invisible spaces on that line with plain ones.",
    r'(?<!\\)\\[^\\"btnfru]': "In double quotes, write \\\\ for a backslash, or / in a path.",
    r"[=:]\s*(True|False|TRUE|FALSE)\b": "Write true and false in lower case.",
}


def likely_cause(line: str) -> str:
    """Any advice on a line that did not parse, to append to the error. The line may be secret, so is not shown."""
    return next((f". {advice}" for sign, advice in _CAUSES.items() if re.search(sign, line)), "")


def with_cause(error: Exception, text: str) -> str:
    """A parser's message about `text`, with advice on the line that it names."""
    place = re.search(r"at line (\d+),? column \d+\)?$", str(error))
    return str(error) + (likely_cause(text.split("\n")[int(place[1]) - 1]) if place else "")


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An `object_pairs_hook` that refuses a repeated key, whose first value would be lost without a word."""
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f'the key "{key}" appears twice')
        fields[key] = value
    return fields
