"""`skills.toml`."""

from agent_skills_runtime.config.file import FILE_NAME, Config, ConfigError
from agent_skills_runtime.config.package import KINDS, PackageConfig
from agent_skills_runtime.config.sections import (
    ContractConfig,
    SearchConfig,
    Section,
    SkillConfig,
    SlashConfig,
    TelemetryConfig,
)
from agent_skills_runtime.config.values import LocalPath, Patterns, Rate, RateText, Size

__all__ = [
    "FILE_NAME",
    "KINDS",
    "Config",
    "ConfigError",
    "ContractConfig",
    "LocalPath",
    "PackageConfig",
    "Patterns",
    "Rate",
    "RateText",
    "SearchConfig",
    "Section",
    "Size",
    "SkillConfig",
    "SlashConfig",
    "TelemetryConfig",
]
