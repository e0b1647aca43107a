"""`[trust]` in `skills.toml`."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict


def _check_key(text: str) -> str:
    if not re.fullmatch(r"ed25519:[0-9a-f]{64}", key := text.strip().lower()):
        raise ValueError('write a public key as `skctl sign` prints it: "ed25519:" and 64 hexadecimal digits')
    return key


def _check_release(text: str) -> str:
    if not (match := re.fullmatch(r"\s*(\w[\w.-]*)\s*==\s*(\d[\w.!+-]*)\s*", text, re.ASCII)):
        raise ValueError('write one release, like "agent-skill-pdf==1.4.0"')
    return f"{match[1]}=={match[2]}"


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Keys = Annotated[tuple[Annotated[str, AfterValidator(_check_key)], ...], BeforeValidator(_as_list)]


class TrustConfig(BaseModel):
    """The table itself turns checking on, so that taking out the last key never lets everything in."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, hide_input_in_errors=True)

    keys: Keys = ()
    revoked_keys: Keys = ()
    revoked: Annotated[tuple[Annotated[str, AfterValidator(_check_release)], ...], BeforeValidator(_as_list)] = ()
    allow_unsigned: Annotated[tuple[str, ...], BeforeValidator(_as_list)] = ()
