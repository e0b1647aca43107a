"""A skill that sends a message to a Lark group."""

from agent_skills_core import Permissions

from agent_skill_lark.message import LarkMessage
from agent_skill_lark.send import Receipt, send_lark_message
from agent_skill_lark.settings import LarkSettings

__all__ = ["LarkMessage", "LarkSettings", "Receipt", "send_lark_message"]

PERMISSIONS = Permissions(network=("{webhook_url}",))
