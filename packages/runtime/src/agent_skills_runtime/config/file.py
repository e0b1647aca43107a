"""The whole of `skills.toml`: reading it, and saying what is wrong with it."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from agent_skills_core.slips import with_cause
from agent_skills_core.suggest import did_you_mean
from agent_skills_core.validation import dotted, list_faults
from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    ValidationError,
)
from pydantic_core import ErrorDetails

from agent_skills_runtime.config.package import PackageConfig, as_its_kind
from agent_skills_runtime.config.sections import (
    ContractConfig,
    SearchConfig,
    Section,
    SkillConfig,
    SlashConfig,
    SlashName,
    TelemetryConfig,
)
from agent_skills_runtime.config.values import (
    DatabaseUrl,
    LocalPath,
    LocalPaths,
    Patterns,
)
from agent_skills_runtime.plugins import kind_keys
from agent_skills_runtime.trust.section import TrustConfig

FILE_NAME = "skills.toml"
SIZE_LIMIT = 1 << 20
_TABLES: dict[str, type[BaseModel]] = {
    "search": SearchConfig,
    "slash": SlashConfig,
    "trust": TrustConfig,
    "telemetry": TelemetryConfig,
}


class ConfigError(Exception):
    """The runtime cannot start as configured. `package` is set if the fault lies with that package alone."""

    def __init__(self, message: str, package: str | None = None) -> None:
        super().__init__(message)
        self.package = package


class Config(Section):
    """The whole file. Build one with `load` or `parse`."""

    format: Literal[1] = 1
    enable: Patterns = ("*",)
    state: LocalPath = Field(default=Path(".skills"), validate_default=True)
    database: DatabaseUrl = Field(default=None, repr=False)
    """A `postgresql://` URL, which may hold a password."""
    file_roots: LocalPaths = ()
    find_links: LocalPaths = ()
    index: str | None = Field(default=None, repr=False)
    package: dict[str, Annotated[PackageConfig, BeforeValidator(as_its_kind)]] = Field(default={})
    skill: dict[str, SkillConfig] = Field(default={})
    contract: dict[str, ContractConfig] = Field(default={})
    search: SearchConfig = Field(default_factory=SearchConfig.model_construct)
    slash: dict[SlashName, SlashConfig] = Field(default={})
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
            document = tomllib.loads(text := file.read_text("utf-8-sig"))
        except OSError as error:
            raise ConfigError(f"{file}: {error.strerror}") from None
        except UnicodeDecodeError:
            raise ConfigError(f"{file}: it is not UTF-8 text. Save it as UTF-8.") from None
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise ConfigError(f"{file}: it is not valid TOML: {with_cause(error, text)}") from None
        match document.get("database"):
            case {"env": str(), **rest} | {"file": str(), **rest} if not (rest or secrets):
                config = cls.parse({**document, "database": None}, file)
                config._document = document
                return config
        return cls.parse(document, file)

    @classmethod
    def parse(cls, document: Mapping[str, Any], file: Path | None = None) -> Self:
        """Check a document that has the shape of `skills.toml`."""
        if isinstance(version := document.get("format"), int) and version > 1:
            reason = f"its format is {version} and this host reads 1. Upgrade agent-skills-runtime."
            raise ConfigError(f"{file or 'config'}: {reason}")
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
    if tables and (table := _TABLES.get(tables[0])):
        return f"unknown key{did_you_mean(key, table.model_fields)}"
    known = [*(sections[tables[0]] if tables else Config).model_fields]
    if tables[:1] == ["package"]:
        known += [other for other in kind_keys() if other != key]
    for name, section in sections.items():
        if key in section.model_fields:
            return f"this key belongs under [{name}.NAME]"
    if key in Config.model_fields:
        return "this key belongs at the top of the file, before any [table]"
    return f"unknown key{did_you_mean(key, known)}"
