"""Skills that make HTTP requests, with credentials that the model never sees."""

from agent_skills_core import Permissions

from agent_skill_http.calls import http_get, http_request
from agent_skill_http.credentials import Credential, HttpSettings
from agent_skill_http.replies import GetReply, RequestReply
from agent_skill_http.requests import Get, Request

__all__ = ["Credential", "Get", "GetReply", "HttpSettings", "Request", "RequestReply", "http_get", "http_request"]

PERMISSIONS = Permissions(network=("public",))
