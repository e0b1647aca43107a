"""The tables of `skills.toml`, apart from `[package.NAME]`."""

import re
from typing import Annotated, Any, Self

from agent_skills_core.spec import Seconds
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)

from agent_skills_runtime.config.values import LocalPath, Patterns, RateText, Size, as_list

_OWN_LABELS = ("skill", "version", "package", "status", "kind", "le")


def _check_endpoint(url: str) -> str:
    if not re.fullmatch(r"(?i)https?://[^\s/@]+(/\S*)?", url):
        raise ValueError('write a URL like "http://localhost:4318", with credentials in OTEL_EXPORTER_OTLP_HEADERS')
    return url


def _check_label(name: str) -> str:
    if name in _OWN_LABELS or not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
        raise ValueError(f"a label's name is letters, digits and _, and none of {', '.join(_OWN_LABELS)}")
    return name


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
    aliases: Annotated[tuple[SlashName, ...], BeforeValidator(as_list)] = ()
    args: Patterns | None = None
    """The fields that are filled by position. By default, the required ones, or else the first."""
    defaults: dict[str, Any] = Field(default={}, repr=False)
    fixed: dict[str, Any] = Field(default={}, repr=False)
    description: str = ""
    deprecated: SlashName | None = None
    """The command that succeeds it."""
