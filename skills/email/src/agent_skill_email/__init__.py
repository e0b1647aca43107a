"""A skill that sends email over SMTP."""

from agent_skills_core import Permissions

from agent_skill_email.mailer import Mailer
from agent_skill_email.message import Email
from agent_skill_email.send import Receipt, send_email
from agent_skill_email.settings import SmtpSettings

__all__ = ["Email", "Mailer", "Receipt", "SmtpSettings", "send_email"]

PERMISSIONS = Permissions(network=("{host}:{port}",), read=("{ca_file} if {ca_file}",))
