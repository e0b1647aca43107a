"""Discover installed skills and call them safely."""

from agent_skills_runtime.blocking import BlockingRuntime
from agent_skills_runtime.config import Config, ConfigError
from agent_skills_runtime.host import ApprovalRequest
from agent_skills_runtime.outcome import Outcome
from agent_skills_runtime.package import SkillInfo
from agent_skills_runtime.runtime import Runtime

__all__ = [
    "ApprovalRequest",
    "BlockingRuntime",
    "Config",
    "ConfigError",
    "Outcome",
    "Runtime",
    "SkillInfo",
]
