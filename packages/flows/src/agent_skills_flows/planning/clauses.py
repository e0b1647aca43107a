"""Cuts a request, in English or Chinese, into the things that it asks for."""

import re

_URL = re.compile(r"https?://[!-~]*[\w/]", re.ASCII)
_ADDRESS = re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+", re.ASCII)
_QUOTED = re.compile(r'"[^"]*"|\u201c[^\u201d]*\u201d|「[^」]*」')
_BREAK = re.compile(
    r"\b(?:and|then|after that|afterwards|finally)\b|[,;\n\uff0c\uff1b。]|\.\s|->|\s&\s"
    r"|然后|之后|接着|最后|并且|(?<!合)并|再",
    re.IGNORECASE,
)
_SOURCE = re.compile(
    r"\b(?:of|from) (.+?)(?= (?:to|in|into|on|as|by)\b|$)|[把将](.+?)(?=[发存写转用]|保存|导出|上传)", re.IGNORECASE
)


def clauses(request: str) -> list[str]:
    """Its parts in order. Addresses and quoted words are values, which say little about the skill."""
    words = _ADDRESS.sub("email", _URL.sub("URL", _QUOTED.sub(" ", request)))
    return [" ".join(part.split()) for part in _BREAK.split(words) if re.search(r"\w", part)]


def source_first(clause: str) -> list[str]:
    """`mail the text of a PDF` as `a PDF` and `mail the text`. Empty if it names no source."""
    found = _SOURCE.search(clause)
    rest = clause.replace(found[0], " ", 1).strip() if found else ""
    return [found[1] or found[2], rest] if found and rest else []
