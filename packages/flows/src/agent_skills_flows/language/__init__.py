"""The flow language: YAML in, a `Flow` out."""

from agent_skills_flows.language.conditions import Condition
from agent_skills_flows.language.findings import Finding, FlowError
from agent_skills_flows.language.model import Flow, Step, Undo
from agent_skills_flows.language.reading import SUFFIXES, load, parse
from agent_skills_flows.language.references import Scope
from agent_skills_flows.language.templates import Template

__all__ = [
    "SUFFIXES",
    "Condition",
    "Finding",
    "Flow",
    "FlowError",
    "Scope",
    "Step",
    "Template",
    "Undo",
    "load",
    "parse",
]
