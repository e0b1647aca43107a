"""A spec's file, and the references inside it."""

from pathlib import Path
from typing import Any
from urllib.parse import unquote

from agent_skills_core.manifest import ManifestError
from agent_skills_runtime.safe_yaml import YamlError, parse_yaml, read_text
from pydantic_core import from_json

SIZE_LIMIT = 32 << 20
Node = dict[str, Any]


class SpecError(ValueError):
    """A part of the spec cannot be used."""


class Document:
    """Raises `ManifestError` unless `path` holds OpenAPI 3.0 or 3.1, in JSON or YAML."""

    def __init__(self, path: Path) -> None:
        try:
            self.text = read_text(path, SIZE_LIMIT)
            root = _parse(self.text)
        except OSError as error:
            raise ManifestError(f"{path}: {error.strerror}") from None
        except ValueError as error:
            raise ManifestError(f"{path}: {error}") from None
        version = str(root.get("openapi")) if isinstance(root, dict) else ""
        if version.split(".")[:2] not in (["3", "0"], ["3", "1"]):
            raise ManifestError(f"{path} is not OpenAPI 3.0 or 3.1. Convert a spec of another version first.")
        self.root: Node = root
        self.is_3_0 = version.startswith("3.0")

    def target(self, ref: str) -> Any:
        """What a reference points at."""
        if not ref.startswith("#/"):
            raise SpecError(f"{ref[:200]} is not a #/ path in this file, and is never fetched. Bundle the spec")
        node: Any = self.root
        try:
            for part in unquote(ref).split("/")[1:]:
                node = node[int(part) if isinstance(node, list) else part.replace("~1", "/").replace("~0", "~")]
        except (LookupError, TypeError, ValueError):
            raise SpecError(f"{ref[:200]} points at nothing") from None
        return node

    def resolve(self, node: Any) -> Node:
        """A mapping with its references followed. Anything else is an empty one."""
        seen = set()
        while isinstance(node, dict) and isinstance(ref := node.get("$ref"), str):
            if ref in seen:
                raise SpecError(f"{ref[:200]} is defined as itself")
            seen.add(ref)
            target = self.target(ref)
            node = target | {k: v for k, v in node.items() if k != "$ref"} if isinstance(target, dict) else None
        return node if isinstance(node, dict) else {}


def _parse(text: str) -> Any:
    if not text.lstrip().startswith("{"):
        return parse_yaml(text, SIZE_LIMIT)
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError as error:
        try:
            return parse_yaml(text, SIZE_LIMIT)  # YAML may start with a brace too.
        except YamlError:
            raise error from None
