"""Finds skills by what a request says."""

from agent_skills_runtime.search.match import Match
from agent_skills_runtime.search.searcher import Searcher

__all__ = ["Match", "Searcher"]
