"""Turn a reply into text, or say why it is not a page."""

from dataclasses import dataclass

import httpx
from agent_skills_core import ErrorKind, SkillError

_HTML = ("text/html", "application/xhtml+xml")


@dataclass(frozen=True)
class About:
    """What is known of a page besides its text."""

    url: str
    content_type: str
    title: str = ""
    whole_page: bool = True
    note: str | None = None


def read(reply: httpx.Response, *, markdown: bool, links: bool, whole: bool) -> tuple[str, About]:
    """Slow, and slower the first time, when it loads the parsers: call it in a thread."""
    from w3lib.encoding import html_to_unicode

    from agent_skill_web._html import read_html

    url, header = str(reply.url), reply.headers.get("content-type", "")
    kind = header.partition(";")[0].strip().lower()[:100] or "text/html"
    if reply.content.startswith(b"%PDF-"):
        kind = "application/pdf"
    if not kind.startswith("text/") and not kind.endswith(("json", "xml", "yaml", "javascript")):
        raise _unsupported(kind)
    _, source = html_to_unicode("text/plain; charset=utf-8" if kind.endswith("json") else header, reply.content)
    if "\0" in source[:1024]:
        raise _unsupported("binary data")
    if kind not in _HTML:
        return source, About(url, kind, note=f"This is {kind}, not HTML. The text is the body as it was sent.")
    title, text, whole_page, withheld = read_html(source, url, markdown=markdown, links=links, whole=whole)
    note = None
    if withheld:
        note = "Most of the prose is hidden, perhaps until a script runs, and was left out. Set whole_page to read it."
    elif not text:
        note = "The page has no text. It may need JavaScript, which is not run."
    elif whole_page and not whole:
        note = "The main text could not be told apart, so this is all the visible text, with its menus."
    return text, About(url, kind, title, whole_page, note)


def _unsupported(kind: str) -> SkillError:
    return SkillError(
        ErrorKind.INVALID_INPUT,
        f"Unsupported content type: the URL serves {kind}, not HTML or text. Download it as a file, as http_get does.",
    )
