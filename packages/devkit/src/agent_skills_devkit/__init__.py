"""Scaffold, check, test and build packages of skills."""

from agent_skills_devkit.building import build
from agent_skills_devkit.checking import check
from agent_skills_devkit.findings import Finding, Report
from agent_skills_devkit.project import DevkitError, Project, find_projects
from agent_skills_devkit.scaffold import create_package, create_workspace
from agent_skills_devkit.trials import Result, run_cases

__all__ = [
    "DevkitError",
    "Finding",
    "Project",
    "Report",
    "Result",
    "build",
    "check",
    "create_package",
    "create_workspace",
    "find_projects",
    "run_cases",
]
