"""A skill that sends a message to a Slack channel."""

from agent_skills_core import Permissions

from agent_skill_slack.message import SlackMessage
from agent_skill_slack.send import Receipt, send_slack_message
from agent_skill_slack.settings import SlackSettings

__all__ = ["Receipt", "SlackMessage", "SlackSettings", "send_slack_message"]

PERMISSIONS = Permissions(network=("{webhook_url}",))
