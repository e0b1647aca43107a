"""All the text of an element, with no guess at which part matters."""

import re

from lxml import etree
from lxml.html import HtmlElement

_HEADINGS = {f"h{level}": "#" * level + " " for level in range(1, 7)}
_BLOCKS = {
    *_HEADINGS,
    *("address", "article", "aside", "blockquote", "br", "caption", "dd", "details", "div", "dt", "figcaption"),
    *("footer", "form", "header", "hr", "li", "main", "nav", "ol", "option", "p", "pre", "section", "summary"),
    *("table", "tr", "ul"),
}
_UNSEEN = {"head", "script", "style", "svg", "template", "title", "iframe"}
_EMPHASIS = {"b": "**", "strong": "**", "i": "*", "em": "*"}
_MARKUP = re.compile(r"[\\`*_\[\]<]")


def render(root: HtmlElement, *, markdown: bool, links: bool) -> str:
    """One line for each block. Markdown keeps headings, list items, emphasis and code blocks."""
    page = _Lines(markdown, links)
    walk = etree.iterwalk(root, events=("start", "end"))
    for event, element in walk:
        if event == "end":
            page.leave(element)
            page.write(element.tail if element is not root else None)
        elif element.tag in _UNSEEN:
            walk.skip_subtree()
        elif element.tag == "pre":
            page.code(element.text_content())
            walk.skip_subtree()
        else:
            page.enter(element)
            page.write(element.text)
    page.end_line()
    return ("\n\n" if markdown else "\n").join(page.lines)


class _Lines:
    def __init__(self, markdown: bool, links: bool) -> None:
        self.lines: list[str] = []
        self._markdown, self._links = markdown, links
        self._words: list[str] = []
        self._prefix = ""
        self._spans: list[tuple[HtmlElement, str, str, int]] = []
        """The open links and emphases: their marks, and where in the line each began."""

    def write(self, text: str | None) -> None:
        if text:
            self._words.append(_MARKUP.sub(r"\\\g<0>", text) if self._markdown else text)

    def code(self, text: str) -> None:
        self.end_line()
        text = text.strip("\n")
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        self.lines.append(f"{fence}\n{text}\n{fence}" if self._markdown else text)

    def enter(self, element: HtmlElement) -> None:
        tag = element.tag
        if tag in _BLOCKS:
            self.end_line()
        if tag == "li" or (self._markdown and tag in _HEADINGS):
            self._prefix = _HEADINGS.get(tag, "- ")
        elif tag in ("td", "th") and element.getprevious() is not None:
            self._words.append(" | ")
        elif len(self._spans) > 3:  # Tags left open would otherwise mark every later line, ever more deeply.
            return
        elif tag == "a" and self._links and element.get("href"):
            self._spans.append((element, "[", f"]({element.get('href')})", len(self._words)))
        elif self._markdown and tag in _EMPHASIS:
            self._spans.append((element, _EMPHASIS[tag], _EMPHASIS[tag], len(self._words)))

    def leave(self, element: HtmlElement) -> None:
        if self._spans and self._spans[-1][0] is element:
            self._mark(*self._spans.pop()[1:])
        if element.tag in _BLOCKS:
            self.end_line()
            self._prefix = ""

    def end_line(self) -> None:
        for span in reversed(self._spans):
            self._mark(*span[1:])
        self._spans = [(element, before, after, 0) for element, before, after, _ in self._spans]
        if line := " ".join("".join(self._words).split()):
            self.lines.append(self._prefix + line)
            self._prefix = ""
        self._words = []

    def _mark(self, before: str, after: str, start: int) -> None:
        text = "".join(self._words[start:])
        if core := text.strip():
            self._words[start:] = [text.replace(core, f"{before}{core}{after}", 1)]
