"""`skills.toml`."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from agent_skills_core.network import Network, parse_rule
from agent_skills_core.spec import Seconds
from agent_skills_core.suggest import did_you_mean
from agent_skills_core.validation import dotted, list_faults
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import ErrorDetails

from agent_skills_runtime.plugins import kind_keys, load_kind
from agent_skills_runtime.trust.section import TrustConfig

FILE_NAME = "skills.toml"
SIZE_LIMIT = 1 << 20
KINDS = {"path": "path", "install": "environment", "command": "command"}
"""The module of `kinds` for each key."""
_OWN_LABELS = ("skill", "version", "package", "status", "kind", "le")
_PERIODS = {"s": 1, "sec": 1, "second": 1, "min": 60, "minute": 60, "h": 3600, "hour": 3600, "day": 86400}


class ConfigError(Exception):
    """The runtime cannot start as configured. `package` is set if the fault lies with that package alone."""

    def __init__(self, message: str, package: str | None = None) -> None:
        super().__init__(message)
        self.package = package


class Rate(NamedTuple):
    """At most `calls` in any `seconds`."""

    calls: int
    seconds: float


def _parse_rate(value: Any) -> Any:
    match = re.fullmatch(r"\s*(\d+)\s*(?:/|per )\s*([a-z]+?)s?\s*", str(value).lower())
    if not match or match[2] not in _PERIODS or not int(match[1]):
        raise ValueError('write a rate like "10/minute", per second, minute, hour or day')
    return Rate(int(match[1]), _PERIODS[match[2]])


def _parse_size(value: Any) -> int:
    match = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*([kmg])i?b?\s*", str(value).lower())
    if not match:
        raise ValueError('write a size like "256MB", in KB, MB or GB')
    return int(float(match[1]) * 1024 ** " kmg".index(match[2]))


def _from_config_folder(path: Path, info: ValidationInfo) -> Path:
    return Path(os.path.normpath((info.context or Path.cwd()) / os.path.expanduser(path)))  # noqa: PTH111 - never raises


def _check_endpoint(url: str) -> str:
    if not re.fullmatch(r"(?i)https?://[^\s/@]+(/\S*)?", url):
        raise ValueError('write a URL like "http://localhost:4318", with credentials in OTEL_EXPORTER_OTLP_HEADERS')
    return url


def _database_url(value: Any, info: ValidationInfo) -> str | None:
    match value:
        case None:
            return None
        case {"env": str(variable), **rest} if not rest:
            if (value := os.environ.get(variable)) is None:
                raise ValueError(f"the variable {variable} is not set")
        case {"file": str(file), **rest} if not rest:
            try:
                value = _from_config_folder(Path(file), info).read_text("utf-8-sig", "replace")
            except OSError as error:
                raise ValueError(f"cannot read {file}: {error.strerror}") from None
    url = re.fullmatch(r"(?i)\s*postgres(?:ql)?(?:\+\w+)?://(\S*)\s*", value) if isinstance(value, str) else None
    if not url:
        raise ValueError(
            'write a URL like "postgresql://user:password@host/name", { env = "NAME" } or { file = "PATH" }'
        )
    # Otherwise a part of the password would be taken for the host, and shown in errors.
    if not re.fullmatch(r"([^@/]*@)?[^@/?]*(/[^@?]*)?(\?\w+=.*)?", url[1]) or re.search("%(?![0-9A-Fa-f]{2})", url[1]):
        raise ValueError("in the URL's user and password, write @ as %40, / as %2F and % as %25")
    return f"postgresql://{url[1]}"


def _check_rule(rule: str) -> str:
    parse_rule(rule)
    return rule


def _check_proxy(url: str) -> str:
    if not re.fullmatch(r"(?i)none|https?://([^\s/]+@)?[^\s/@]+/?", url):
        raise ValueError('write a URL like "http://proxy.example:3128", or "none"')
    return url


def _check_label(name: str) -> str:
    if name in _OWN_LABELS or not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
        raise ValueError(f"a label's name is letters, digits and _, and none of {', '.join(_OWN_LABELS)}")
    return name


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, (str, Path)) else value


RateText = Annotated[Rate, BeforeValidator(_parse_rate)]
Size = Annotated[int, BeforeValidator(_parse_size)]
LocalPath = Annotated[Path, AfterValidator(_from_config_folder)]
Patterns = Annotated[tuple[str, ...], BeforeValidator(_as_list)]
LocalPaths = Annotated[tuple[LocalPath, ...], BeforeValidator(_as_list)]
Isolation = Annotated[Literal["none", "process", "sandbox"], BeforeValidator(_lower)]


class Section(BaseModel):
    """A table of `skills.toml`."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, hide_input_in_errors=True)


class SkillConfig(Section):
    """`[skill.NAME]`: the host's limits for one skill. They win over what the skill declares."""

    timeout: Seconds | None = None
    retries: int | None = Field(default=None, ge=0, le=100)
    cache_ttl: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    rate_limit: RateText | None = None
    concurrency: int = Field(default=1024, ge=1)
    queue: int = Field(default=1024, ge=0)
    approval: bool = False
    max_body: Size | None = None
    breaker_failures: int = Field(default=5, ge=0)
    breaker_cooldown: Seconds = 10.0


class ContractConfig(Section):
    """`[contract.NAME]`: which implementation answers, and what happens in an outage."""

    order: Patterns = ()
    fallback: bool = False
    stale: float = Field(default=0, ge=0, allow_inf_nan=False)


class PackageConfig(Section):
    """`[package.NAME]`: where a package comes from, and what it is given."""

    enabled: bool = True
    path: LocalPath | None = None
    install: str | None = Field(default=None, min_length=1)
    command: LocalPath | None = None
    version: str | None = Field(default=None, pattern=r"^\d+(\.\d+)*$")
    isolation: Isolation | None = None
    settings: dict[str, Any] = Field(default={}, repr=False)
    workers: int = Field(default=1, ge=1, le=256)
    idle_timeout: Seconds = 300.0
    memory: Annotated[Size, Field(ge=1 << 24)] = 2 << 30
    cpu: Seconds | None = None
    env: Patterns = ()
    network: Annotated[tuple[Annotated[str, AfterValidator(_check_rule)], ...], BeforeValidator(_as_list)] = ("public",)
    proxy: Annotated[str, AfterValidator(_check_proxy)] | None = Field(default=None, repr=False)
    ca_file: LocalPath | None = None
    read: LocalPaths = ()
    write: LocalPaths = ()
    wrap: tuple[Annotated[str, Field(pattern=r"^[^\x00]*$")], ...] = ()

    def egress(self) -> Network:
        """The package's `Network`. Without a `proxy`, the host's variables decide."""
        if self.proxy is None:
            names = {key: f"{key}_proxy" for key in ("http", "https", "all", "no")}
            given = {key: os.environ.get(name, os.environ.get(name.upper(), "")) for key, name in names.items()}
            proxies = {scheme: given[scheme] or given["all"] for scheme in ("http", "https")}
            proxies["no"] = f"localhost,127.0.0.0/8,::1,{given['no']}"
        else:
            proxies = {} if self.proxy.lower() == "none" else {"http": self.proxy, "https": self.proxy}
        rules = () if self.isolation == "sandbox" and "network" not in self.model_fields_set else self.network
        return Network(rules, proxies, str(self.ca_file) if self.ca_file else None)

    @property
    def kind(self) -> str | None:
        """The key that says where the package is. With none, it is installed."""
        return next((key for key in KINDS if getattr(self, key) is not None), None)

    @property
    def confinable(self) -> bool:
        """Whether the package has code of its own on this machine, for a sandbox to hold."""
        return self.kind in (None, *KINDS)

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        keys = dict.fromkeys([*KINDS, self.kind or "path"])
        if len(given := [key for key in keys if getattr(self, key) is not None]) > 1:
            raise ValueError(f"keep only one of {' and '.join(given)}")
        if self.version and self.kind in (None, "install", "command"):
            raise ValueError("only a path package takes its version from here")
        if self.isolation == "none" and self.kind in ("install", "command"):
            raise ValueError(f'with {self.kind} it runs in a process of its own, so isolation cannot be "none"')
        if self.isolation == "none" and self.wrap:
            raise ValueError("it runs in the host's own process, so there is nothing to wrap")
        if self.isolation != "sandbox" and (self.read or self.write):
            raise ValueError('read and write bind only a package with isolation = "sandbox"')
        return self


def _as_its_kind(table: Any, info: ValidationInfo) -> Any:
    if isinstance(table, Mapping) and (others := table.keys() - PackageConfig.model_fields.keys()):
        for key in sorted(others.intersection(kind_keys())):
            return load_kind(key).section.model_validate(table, context=info.context)
    return table


class TelemetryConfig(Section):
    """`[telemetry]`. Credentials for the collector go in `OTEL_EXPORTER_OTLP_HEADERS`."""

    enabled: bool | None = None
    endpoint: Annotated[str, AfterValidator(_check_endpoint)] | None = Field(default=None, repr=False)
    service_name: str | None = None
    labels: dict[Annotated[str, AfterValidator(_check_label)], str] = Field(default={}, max_length=16)


class SearchConfig(Section):
    """`[search]`: a sentence model to rank with, by its name on the model hub or from a folder."""

    model: str | None = Field(default=None, min_length=1)
    folder: LocalPath | None = None
    weights: str = "onnx/model_quantized.onnx"

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if self.model and self.folder:
            raise ValueError("keep only one of model and folder")
        return self


def _no_slash(name: str) -> str:
    return name.strip().lstrip("/\uff0f")


SlashName = Annotated[str, AfterValidator(_no_slash)]


class SlashConfig(Section):
    """`[slash.NAME]`: a command that people type in chat."""

    skill: str | None = None
    aliases: Annotated[tuple[SlashName, ...], BeforeValidator(_as_list)] = ()
    args: Patterns | None = None
    """The fields that are filled by position. By default, the required ones, or else the first."""
    defaults: dict[str, Any] = Field(default={}, repr=False)
    fixed: dict[str, Any] = Field(default={}, repr=False)
    description: str = ""
    deprecated: SlashName | None = None
    """The command that succeeds it."""


class Config(Section):
    """The whole file. Build one with `load` or `parse`."""

    format: Literal[1] = 1
    enable: Patterns = ("*",)
    state: LocalPath = Field(default=Path(".skills"), validate_default=True)
    database: Annotated[str | None, BeforeValidator(_database_url)] = Field(default=None, repr=False)
    """A `postgresql://` URL, which may hold a password."""
    file_roots: LocalPaths = ()
    find_links: LocalPaths = ()
    index: str | None = Field(default=None, repr=False)
    package: dict[str, Annotated[PackageConfig, BeforeValidator(_as_its_kind)]] = {}
    skill: dict[str, SkillConfig] = {}
    contract: dict[str, ContractConfig] = {}
    search: SearchConfig = Field(default_factory=SearchConfig.model_construct)
    slash: dict[SlashName, SlashConfig] = {}
    telemetry: TelemetryConfig = Field(default_factory=TelemetryConfig.model_construct)
    trust: TrustConfig | None = None
    server: dict[str, Any] = Field(default={}, repr=False)
    """Checked by the server, when there is one."""
    deploy: dict[str, Any] = Field(default={}, repr=False)
    """Checked by `skctl check` and `skctl deploy`."""

    _file: Path | None = None
    _folder: Path
    _document: Mapping[str, Any] = {}

    def model_post_init(self, context: Any, /) -> None:
        self._folder = context or Path.cwd()

    @property
    def file(self) -> Path | None:
        """The file that this came from, if any."""
        return self._file

    @property
    def folder(self) -> Path:
        """Where relative paths start."""
        return self._folder

    @property
    def document(self) -> Mapping[str, Any]:
        """What this was parsed from, with references not yet read."""
        return self._document

    @classmethod
    def load(cls, path: str | os.PathLike[str] | None = None, *, secrets: bool = True) -> Self:
        """Read `path`. Without one, read `skills.toml` in the working folder if it is there.

        With `secrets=False`, a `database` that refers to a variable or file is left unset.
        """
        file = Path(FILE_NAME if path is None else path).absolute()
        if path is None and not os.path.lexists(file):
            return cls.parse({})
        try:
            if file.stat().st_size > SIZE_LIMIT:
                raise ConfigError(f"{file}: it is larger than 1 MB")
            document = tomllib.loads(file.read_text("utf-8-sig"))
        except OSError as error:
            raise ConfigError(f"{file}: {error.strerror}") from None
        except UnicodeDecodeError:
            raise ConfigError(f"{file}: it is not UTF-8 text. Save it as UTF-8.") from None
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise ConfigError(f"{file}: it is not valid TOML: {error}") from None
        match document.get("database"):
            case {"env": str(), **rest} | {"file": str(), **rest} if not (rest or secrets):
                config = cls.parse({**document, "database": None}, file)
                config._document = document
                return config
        return cls.parse(document, file)

    @classmethod
    def parse(cls, document: Mapping[str, Any], file: Path | None = None) -> Self:
        """Check a document that has the shape of `skills.toml`."""
        try:
            config = cls.model_validate(document, context=file and file.parent)
        except ValidationError as error:
            faults = [(dotted(fault["loc"]), _fault(fault)) for fault in error.errors(include_url=False)]
            raise ConfigError(f"{file or 'config'}: {list_faults(faults)}") from None
        config._file, config._document = file, document
        return config


def _fault(fault: ErrorDetails) -> str:
    if fault["type"] != "extra_forbidden":
        return fault["msg"].removeprefix("Value error, ")
    *tables, key = map(str, fault["loc"])
    sections: dict[str, type[Section]] = {"package": PackageConfig, "skill": SkillConfig, "contract": ContractConfig}
    if tables == ["search"]:
        return f"unknown key{did_you_mean(key, SearchConfig.model_fields)}"
    if tables[:1] == ["slash"]:
        return f"unknown key{did_you_mean(key, SlashConfig.model_fields)}"
    if tables == ["trust"]:
        return f"unknown key{did_you_mean(key, TrustConfig.model_fields)}"
    if tables == ["telemetry"]:
        return f"unknown key{did_you_mean(key, TelemetryConfig.model_fields)}"
    known = [*(sections[tables[0]] if tables else Config).model_fields]
    if tables[:1] == ["package"]:
        known += [other for other in kind_keys() if other != key]
    for name, section in sections.items():
        if key in section.model_fields:
            return f"this key belongs under [{name}.NAME]"
    if key in Config.model_fields:
        return "this key belongs at the top of the file, before any [table]"
    return f"unknown key{did_you_mean(key, known)}"
