"""Masks known secrets in text that leaves a skill."""

import re
from urllib.parse import quote, quote_plus, unquote

_URL_PASSWORD = re.compile(r"://[^/:@]*:([^/]+)@")
_SHORTEST_SECRET = 4  # Masking anything shorter would shred ordinary words, and show where it occurs.


class Redactor:
    """Call it with text."""

    def __init__(self) -> None:
        self._secrets: list[str] = []

    def learn(self, secret: str) -> None:
        """Mask `secret` from now on, also as it looks in a URL or a repr."""
        found = set(self._secrets)
        # A driver may quote the password of a secret URL on its own.
        passwords = _URL_PASSWORD.findall(secret)
        for part in (secret, *map(str.strip, secret.splitlines()), *passwords, *map(unquote, passwords)):
            if len(part) >= _SHORTEST_SECRET:
                found |= {part, quote(part, safe=""), quote_plus(part), repr(part)[1:-1]}
        self._secrets = sorted(found, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return text
