"""Values as people write them in `skills.toml`."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ValidationInfo,
)

_PERIODS = {"s": 1, "sec": 1, "second": 1, "min": 60, "minute": 60, "h": 3600, "hour": 3600, "day": 86400}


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
    if re.search(r"[\x00-\x1f]", str(path)):
        raise ValueError("the path holds a control character, as \\n or \\t in double quotes gives. Write / for \\")
    return Path(os.path.normpath((info.context or Path.cwd()) / os.path.expanduser(path)))  # noqa: PTH111 - never raises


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


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def as_list(value: Any) -> Any:
    """One item may stand for a list of it."""
    return [value] if isinstance(value, (str, Path)) else value


RateText = Annotated[Rate, BeforeValidator(_parse_rate)]
Size = Annotated[int, BeforeValidator(_parse_size)]
LocalPath = Annotated[Path, AfterValidator(_from_config_folder)]
Patterns = Annotated[tuple[str, ...], BeforeValidator(as_list)]
LocalPaths = Annotated[tuple[LocalPath, ...], BeforeValidator(as_list)]
Isolation = Annotated[Literal["none", "process", "sandbox"], BeforeValidator(_lower)]
DatabaseUrl = Annotated[str | None, BeforeValidator(_database_url)]
