"""The catalog's routes."""

from functools import partial

from starlette.routing import Route

from agent_skills_server.catalog.pages import page
from agent_skills_server.catalog.signin import session
from agent_skills_server.gateway import Gateway

PUBLIC = frozenset({"/", "/v1/session"})
PUBLIC_FOLDER = "/static/"


def routes(gateway: Gateway) -> list[Route]:
    """The table, for an app behind `Edge`."""
    return [
        Route("/", page),
        Route(PUBLIC_FOLDER + "{path:path}", page),
        Route("/v1/session", partial(session, gateway), methods=["POST", "DELETE"]),
    ]
