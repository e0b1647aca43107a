"""Reads a flow's file."""

from pathlib import Path

from agent_skills_flows.language.model import Flow

SUFFIXES = (".yaml", ".yml")


def load(path: str | Path) -> Flow:
    """Raises `FlowError`."""
    raise NotImplementedError


def parse(text: str, file: str = "<flow>") -> Flow:
    """Raises `FlowError`."""
    raise NotImplementedError
