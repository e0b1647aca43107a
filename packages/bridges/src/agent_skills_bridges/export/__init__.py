"""Skills as files for other programs: a provider's tool definitions, and SKILL.md folders."""

from agent_skills_bridges.export.exporting import FORMATS, export, save

__all__ = ["FORMATS", "export", "save"]
