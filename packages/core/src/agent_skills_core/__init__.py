"""Write typed skills for AI agents: the contract, the call kernel and a test kit."""

from agent_skills_core.context import SkillContext
from agent_skills_core.contract import Contract
from agent_skills_core.decorator import skill
from agent_skills_core.definition import Skill
from agent_skills_core.errors import ErrorKind, SkillError
from agent_skills_core.file import File
from agent_skills_core.health import health_check
from agent_skills_core.models import Input, Items, Output, Settings
from agent_skills_core.network import Network
from agent_skills_core.permissions import Permissions
from agent_skills_core.signature import Provide
from agent_skills_core.spec import Effect, Example, Retry

__all__ = [
    "Contract",
    "Effect",
    "ErrorKind",
    "Example",
    "File",
    "Input",
    "Items",
    "Network",
    "Output",
    "Permissions",
    "Provide",
    "Retry",
    "Settings",
    "Skill",
    "SkillContext",
    "SkillError",
    "health_check",
    "skill",
]
