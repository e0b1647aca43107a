"""A spec's security schemes as settings, and the settings as parts of a request."""

from base64 import b64encode
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from agent_skills_core.spec import Schema
from agent_skills_runtime.toolset.names import tool_name

from agent_skills_bridges.openapi.document import Document, SpecError

_SECRET = {"type": "string", "writeOnly": True}


class Scheme(NamedTuple):
    """One credential: the settings that hold it, and where it goes."""

    settings: tuple[str, ...]
    place: str = "header"
    name: str = "Authorization"
    prefix: str = ""

    def value(self, settings: Mapping[str, Any], learn: Callable[[str], None]) -> str:
        """What is sent. `learn` is told the secret in that form."""
        secret = ":".join(settings[name] for name in self.settings)
        learn(secret := b64encode(secret.encode()).decode() if self.prefix == "Basic " else secret.strip())
        return self.prefix + secret


def schemes_of(document: Document) -> dict[str, Scheme]:
    """The schemes that can be sent, by their name in the spec."""
    schemes: dict[str, Scheme] = {}
    for key, node in document.resolve(document.resolve(document.root.get("components")).get("securitySchemes")).items():
        try:
            scheme = document.resolve(node)
        except SpecError:
            continue
        name, kind, http = tool_name(key), scheme.get("type"), str(scheme.get("scheme")).lower()
        while name == "headers" or any(name in other.settings for other in schemes.values()):
            name += "_"
        if kind == "apiKey" and scheme.get("in") in ("header", "query", "cookie") and scheme.get("name"):
            schemes[key] = Scheme((name,), scheme["in"], str(scheme["name"]))
        elif kind == "http" and http == "basic":
            schemes[key] = Scheme((f"{name}_username", f"{name}_password"), prefix="Basic ")
        elif kind in ("oauth2", "openIdConnect") or (kind == "http" and http == "bearer"):
            schemes[key] = Scheme((name,), prefix="Bearer ")
    return schemes


def settings_schema(schemes: Mapping[str, Scheme]) -> Schema:
    """All are optional, since a host seldom holds every credential that a spec lists."""
    names = [name for scheme in schemes.values() for name in scheme.settings]
    fields = {name: {"type": "string"} if name.endswith("_username") else _SECRET for name in names}
    headers = {"type": "object", "additionalProperties": _SECRET, "description": "Sent with every request."}
    return {"type": "object", "properties": {**fields, "headers": headers}}
