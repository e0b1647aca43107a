"""Release notes, and the changelog that gathers them."""

import re
from datetime import date

from semantic_release import LevelBump

from agent_skills_workspace.releasing.plan import Step

_HEADINGS = {LevelBump.MAJOR: "Breaking changes", LevelBump.MINOR: "Features", LevelBump.PATCH: "Fixes"}


def escape(text: str) -> str:
    """One line of Markdown that shows `text` as it is, but for its code spans."""
    return re.sub(r"(`[^`]+`)|([\\`*\[\]<>|])", lambda found: found[1] or f"\\{found[2]}", " ".join(text.split()))


def notes(step: Step, guide: str) -> str:
    """What one release brings, in Markdown."""
    if step.history is None:
        return "First release.\n"
    sections = {}
    for level, heading in _HEADINGS.items():
        # A merge's title often repeats the commit that it brings in.
        lines = {
            escape(": ".join([change.descriptions[0], *change.breaking_descriptions])): sha
            for sha, change in step.changes
            if change.bump is level and change.descriptions
        }
        sections[heading] = "\n".join(f"- {line} ({sha[:7]})" for line, sha in lines.items())
    sections["Dependencies"] = "\n".join(f"- Requires `{line}`" for line in step.ranges)
    sections["Migration guide"] = re.sub(r"^#+ ", "#### ", guide, flags=re.MULTILINE)
    return "\n".join(f"### {heading}\n\n{text}\n" for heading, text in sections.items() if text) or "A new version.\n"


def with_entry(changelog: str, step: Step, text: str, day: date) -> str:
    """The changelog with a new entry above the earlier releases. What people wrote there is kept."""
    newline = "\r\n" if "\r\n" in changelog else "\n"
    changelog = changelog.replace("\r\n", "\n") if changelog.strip() else "# Changelog\n"
    earlier = re.search(r"^\ufeff?(## (?!\[?unreleased))", changelog, re.MULTILINE | re.IGNORECASE)
    split = earlier.start(1) if earlier else len(changelog)
    parts = (changelog[:split], f"## {step.next} ({day})\n\n{text}", changelog[split:])
    return ("\n\n".join(part.rstrip() for part in parts if part.strip("\ufeff")) + "\n").replace("\n", newline)
