"""What a caller may ask for."""

import re
from collections.abc import Mapping
from typing import Any, Literal, Self

from agent_skills_core import File, Input
from agent_skills_core.paging import Paging
from agent_skills_net import web_address
from pydantic import ConfigDict, Field, field_validator, model_validator

MAX_BYTES = 50_000_000

Scalar = str | int | float | bool
Fields = dict[str, Scalar | list[Scalar]]

_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_VALUE = re.compile(r"[\t -~]*")
_OF_THE_CLIENT = {
    *("host", "content-length", "transfer-encoding", "connection", "upgrade", "te", "expect"),
    *("accept-encoding", "proxy-authorization"),
}
_OVERRIDES = {"x-http-method-override", "x-http-method", "x-method-override"}


def check_headers(headers: Mapping[str, str]) -> None:
    """Raise `ValueError` for a header that would change where a request goes or how it is framed."""
    for name, value in headers.items():
        if not _NAME.fullmatch(name) or not _VALUE.fullmatch(value):
            raise ValueError("a header is one line of ASCII, and its name has no space or colon")
        if name.lower() in _OF_THE_CLIENT:
            raise ValueError(f"the {name} header is set by the client")


class Target(Input):
    """Where a request goes."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    url: str = Field(max_length=8192, description="The full address, starting with https:// or http://.")
    query: Fields = Field(default={}, description="Parameters to add to the URL, unescaped. A list repeats its name.")
    headers: dict[str, str] = Field(default={}, description="Extra headers. Credentials are added for you.")

    _check_url = field_validator("url")(web_address)

    @field_validator("headers")
    @classmethod
    def _are_headers(cls, headers: dict[str, str]) -> dict[str, str]:
        check_headers(headers)
        return {name.lower(): value.strip() for name, value in headers.items()}


class Get(Paging, Target):
    """A GET request, and the piece of its reply to return."""

    as_file: bool = Field(default=False, description="Return the body as a file even if it is text.")

    @model_validator(mode="after")
    def _stays_a_read(self) -> Self:
        if _OVERRIDES & self.headers.keys():
            raise ValueError("a method override would make this a write: use http_request")
        return self


class Request(Target):
    """A request with at most one body: json, text, file, or form and files."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    method: Literal["POST", "PUT", "PATCH", "DELETE", "GET", "HEAD", "OPTIONS"] = Field(
        default="POST", description="The HTTP method."
    )
    json_body: dict[str, Any] | list[dict[str, Any] | Scalar | list[Scalar | None] | None] | None = Field(
        default=None, alias="json", description="A JSON body."
    )
    form: Fields | None = Field(default=None, description="Form fields: URL-encoded, or multipart with files.")
    files: dict[str, File] | None = Field(default=None, description="A multipart upload: a file for each field name.")
    text: str | None = Field(default=None, description="A raw text body. Set Content-Type unless it is plain text.")
    file: File | None = Field(default=None, description="A file whose bytes are the whole body.")
    limit: int = Field(default=20_000, ge=1, le=1_000_000, description="The most characters of the reply to return.")

    @field_validator("method", mode="before")
    @classmethod
    def _any_case(cls, method: object) -> object:
        return method.upper() if isinstance(method, str) else method

    @model_validator(mode="after")
    def _has_one_body(self) -> Self:
        if (
            sum(body is not None for body in (self.json_body, self.text, self.file, self.form or self.files or None))
            > 1
        ):
            raise ValueError("give one body: json, text, file, or form and files")
        if sum(file.size for file in (self.file, *(self.files or {}).values()) if file) > MAX_BYTES:
            raise ValueError(f"the files are larger than {MAX_BYTES // 1_000_000} MB")
        if self.files and "content-type" in self.headers:
            raise ValueError("leave out Content-Type with files: it must hold the multipart boundary")
        return self
