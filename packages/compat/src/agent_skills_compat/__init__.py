"""Decide whether a new schema or manifest breaks the users of the old one."""

from agent_skills_compat.comparison import Change, Comparison, compare, fits
from agent_skills_compat.manifests import compare_manifests

__all__ = ["Change", "Comparison", "compare", "compare_manifests", "fits"]
