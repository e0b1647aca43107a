"""A web address as a skill's argument."""

from pydantic import HttpUrl


def web_address(url: str) -> str:
    """`url` in its normal form, without its fragment. Raises `ValueError` unless it is HTTP(S) with no credentials."""
    parsed = HttpUrl(url)
    if parsed.username or parsed.password:
        raise ValueError("a URL may not hold a user name or password")
    return str(parsed).partition("#")[0]
