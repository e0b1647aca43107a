"""Find a page's title and main text."""

import warnings
from contextlib import suppress
from copy import deepcopy
from urllib.parse import quote, urljoin

from agent_skills_core import ErrorKind, SkillError
from lxml import etree, html
from lxml.html import HtmlElement

from agent_skill_web._hidden import hidden_parts
from agent_skill_web._render import render

with warnings.catch_warnings(action="ignore"):  # Its downloader, which is not used, misses SOCKS support.
    import trafilatura

MAX_TAGS = 100_000
_SHORT = 250
"""Below this many characters, trafilatura gives up on structure and links."""

_HEAD = {"title", "meta", "link", "base", "script", "style", "noscript", "template"}
_STYLE = "translate(@style, 'ABDEHILNOPSTVY ', 'abdehilnopstvy')"
_HIDDEN = (
    "//body//*[self::template or self::noscript or @hidden or @aria-hidden='true'"
    f" or @style and (contains({_STYLE}, 'display:none') or contains({_STYLE}, 'visibility:hidden'))"
    " or @class and contains(concat(' ', @class, ' '), ' hidden ')]"
)
_FURNITURE = "//*[self::nav or self::aside or self::footer or self::header and parent::body or @role='navigation']"


def read_html(source: str, url: str, *, markdown: bool, links: bool, whole: bool) -> tuple[str, str, bool, bool]:
    """The title, the text, whether that is more than the main part, and whether most prose is hidden and left out."""
    tree = _parse(source)
    title = _title(tree)
    if links:
        _resolve_links(tree, url)
    if whole:
        for template in list(tree.iter("template")):
            template.tag = "div"
        return title, render(tree, markdown=markdown, links=links), True, False
    text = _main_text(_visible(tree), url, markdown, links)
    if len(text) < _SHORT:
        text = render(_without_furniture(_visible(tree)), markdown=markdown, links=links) or text
    withheld = _hides_more_than(tree, len(text))
    return title, text or render(_visible(tree), markdown=markdown, links=links), not text, withheld


def _parse(source: str) -> HtmlElement:
    if source.count("<") - source.count("</") > MAX_TAGS:
        raise SkillError(ErrorKind.REJECTED, f"The page has more than {MAX_TAGS:,} tags, which is too many to read.")
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    parser.set_element_class_lookup(etree.ElementDefaultClassLookup(element=HtmlElement))
    tree = etree.fromstring(source.encode(), parser)
    if parser.error_log.filter_types([etree.ErrorTypes.ERR_RESOURCE_LIMIT]):  # The parser stopped there.
        raise SkillError(ErrorKind.REJECTED, "The page's tags are nested too deeply to read.")
    if tree is None:
        return html.Element("html")
    # Where <body> is left out, the parser keeps HTML5 elements such as <article> in the head.
    strays = [element for element in tree.iterfind("head/*") if element.tag not in _HEAD]
    body = tree.find("body")
    if body is None:
        body = etree.SubElement(tree, "body")
    body[:0] = strays
    return tree


def _visible(tree: HtmlElement) -> HtmlElement:
    """A copy without the hidden parts."""
    tree = deepcopy(tree)
    for element in hidden_parts(tree):
        element.clear(keep_tail=True)
        element.tag = "span"
    return tree


def _title(tree: HtmlElement) -> str:
    for path in ("//title[not(ancestor::svg)]", "//meta[@property='og:title']/@content", "//h1"):
        if title := " ".join(tree.xpath(f"string({path})").split()):
            return title[:1000]
    return ""


def _resolve_links(tree: HtmlElement, url: str) -> None:
    """Make each link absolute, and drop those that lead to no page or mailbox."""
    with suppress(ValueError):
        url = urljoin(url, tree.xpath("string(//base/@href)").strip())
    for link in tree.findall(".//a"):
        href, link.tag = link.attrib.pop("href", None), "span"
        with suppress(ValueError):
            target = "" if href is None else urljoin(url, href.strip())
            if target.lower().startswith(("http://", "https://", "mailto:")):
                link.tag = "a"
                link.set("href", quote(target, safe="%/:?#[]@!$&'*+,;="))


def _main_text(tree: HtmlElement, url: str, markdown: bool, links: bool) -> str:
    form = "markdown" if markdown else "txt"
    with suppress(RecursionError):
        return (
            trafilatura.extract(
                tree, url=url, fast=True, include_comments=False, include_links=links, output_format=form
            )
            or ""
        )
    return ""


def _hides_more_than(tree: HtmlElement, found: int) -> bool:
    """Whether a container that waits for a script to show it holds far more prose than was found."""
    measured: set[HtmlElement] = set()
    for container in tree.xpath(_HIDDEN):
        if container not in measured:
            measured.update(container.iter())
            prose = container.xpath(".//text()[not(parent::script or parent::style or parent::a or parent::option)]")
            if sum(len(run) for text in prose if len(run := text.strip()) > 40) > max(2 * found, _SHORT):
                return True
    return False


def _without_furniture(tree: HtmlElement) -> HtmlElement:
    for element in (*tree.xpath(_FURNITURE), *tree.xpath(_HIDDEN)):
        element.clear(keep_tail=True)
    parts = tree.xpath("//main") or tree.xpath("//article")
    return parts[0] if len(parts) == 1 else tree
