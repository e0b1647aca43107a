"""The HTTP client that skills are handed: pooled, guarded and with typed errors."""

from agent_skills_net._client import Http, open_client
from agent_skills_net._statuses import check, retry_after
from agent_skills_net._urls import web_address

__all__ = ["Http", "check", "open_client", "retry_after", "web_address"]
