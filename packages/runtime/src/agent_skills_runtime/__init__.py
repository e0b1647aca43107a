"""Discover installed skills and call them safely."""

from agent_skills_runtime.blocking import BlockingRuntime
from agent_skills_runtime.config import Config, ConfigError
from agent_skills_runtime.host import ApprovalRequest
from agent_skills_runtime.outcome import Outcome
from agent_skills_runtime.package import Problem, SkillInfo
from agent_skills_runtime.report import ReloadReport
from agent_skills_runtime.routing.table import ContractInfo
from agent_skills_runtime.runtime import Runtime

__all__ = [
    "ApprovalRequest",
    "BlockingRuntime",
    "Config",
    "ConfigError",
    "ContractInfo",
    "Outcome",
    "Problem",
    "ReloadReport",
    "Runtime",
    "SkillInfo",
]
