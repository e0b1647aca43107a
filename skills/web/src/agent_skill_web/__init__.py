"""A skill that fetches the main text of a web page."""

from agent_skills_core import Permissions

from agent_skill_web.fetch import Page, PageRequest, WebSettings, fetch_page

__all__ = ["Page", "PageRequest", "WebSettings", "fetch_page"]

PERMISSIONS = Permissions(network=("public",))
