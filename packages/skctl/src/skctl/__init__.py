"""The command line of agent-skills."""

from skctl.process import main

__all__ = ["main"]
