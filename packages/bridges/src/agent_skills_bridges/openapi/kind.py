"""The kind of package, as the runtime finds it."""

from hashlib import sha256
from typing import Annotated, Literal
from urllib.parse import urlsplit

from agent_skills_core import Effect, Network
from agent_skills_core.manifest import Manifest
from agent_skills_core.network import endpoint, parse_rule
from agent_skills_runtime.config import LocalPath, PackageConfig, Patterns, Size
from agent_skills_runtime.kinds.lookup import Found, Lookup
from agent_skills_runtime.package import UNVERSIONED, Executor
from agent_skills_runtime.plugins import Kind
from agent_skills_runtime.settings import WorkerSettings
from pydantic import AfterValidator, Field, field_validator

_FAULTS_SHOWN = 10


def _endpoint(url: str) -> str:
    parts = urlsplit(url)
    return endpoint(parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80))


def _check_base(url: str) -> str:
    try:
        parts = urlsplit(url := url.strip())
        parse_rule(_endpoint(url))
        if parts.scheme in ("http", "https") and "@" not in parts.netloc and not set(url) & set("?#{} "):
            return url.rstrip("/")
    except ValueError:
        pass
    raise ValueError('write a URL like "https://api.example.com/v1", with no query, and credentials in settings')


class OpenApiConfig(PackageConfig):
    """`[package.NAME]` for a service. The spec's own `servers` never decide where credentials go."""

    openapi: LocalPath
    base_url: Annotated[str, AfterValidator(_check_base)]
    include: Patterns = ("*",)
    exclude: Patterns = ()
    effects: dict[str, Effect] = Field(default={})
    max_reply: Size = 16 << 20
    isolation: Literal["none"] = "none"

    @field_validator("openapi", mode="before")
    @classmethod
    def _is_local(cls, value: object) -> object:
        if "://" in str(value):
            raise ValueError("a spec is not fetched. Save it as a file, and name that")
        return value

    @property
    def kind(self) -> str:
        return "openapi"

    def egress(self) -> Network:
        """The host of `base_url` is allowed by being named."""
        network = super().egress()
        return Network((*network.allow, _endpoint(self.base_url)), network.proxies, network.ca_file)


def find(lookup: Lookup) -> Found:
    """Read the spec. Nothing is sent until a skill is called."""
    from agent_skills_runtime.executors.checked import Checked
    from agent_skills_runtime.executors.checked_settings import CheckedSettings

    from agent_skills_bridges.openapi.catalog import operations_of
    from agent_skills_bridges.openapi.document import Document
    from agent_skills_bridges.openapi.executor import Service

    section = lookup.section
    assert isinstance(section, OpenApiConfig)
    document = Document(section.openapi)
    operations, faults = operations_of(document, lookup.name, section)
    manifest = Manifest(format=1, skills=tuple(operation.spec for operation in operations.values()))

    def executor(source: WorkerSettings) -> Executor:
        settings = CheckedSettings(lookup.name, manifest, source)
        return Checked(Service(lookup.name, section, operations, settings), manifest, settings)

    version, fingerprint = section.version or UNVERSIONED, sha256(document.text.encode()).hexdigest()
    return Found(manifest, version, None, fingerprint, executor, warnings=(_left_out(faults),) if faults else ())


def _left_out(faults: list[str]) -> str:
    more = len(faults) - _FAULTS_SHOWN
    rest = f"So are {more} more. " if more > 0 else ""
    return f"{' '.join(faults[:_FAULTS_SHOWN])} {rest}The rest work. Mend the spec, or use exclude."


KIND = Kind(OpenApiConfig, find)
