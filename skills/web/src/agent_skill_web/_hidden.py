"""What a page's own tags keep from its reader's eyes."""

import re

from lxml.html import HtmlElement

_CANDIDATES = "//body//*[self::template or @hidden or @style or contains(@class, 'hidden')]"
_GONE = re.compile(r";(display:none|visibility:(hidden|collapse)|(left|top|text-indent):-\d{4,}[a-z]+)[;!]")
_FAINT = re.compile(r";(opacity:0(\.0+)?|color:transparent)[;!]")
_REVEALED = re.compile(r"transform|transition|animation|background-clip")
_TINY = re.compile(r";font-size:(0[a-z%]*|1px)[;!]")
_SHOWN_ON_WIDE_SCREENS = re.compile(r":(block|flex|grid|inline|table)")


def hidden_parts(tree: HtmlElement) -> list[HtmlElement]:
    """The elements that a browser would not show. Style sheets are not read."""
    return [element for element in tree.xpath(_CANDIDATES) if _is_hidden(element)]


def _is_hidden(element: HtmlElement) -> bool:
    style, classes = f";{''.join(element.get('style', '').lower().split())};", element.get("class", "")
    return bool(
        element.tag == "template"
        or element.get("hidden") not in (None, "until-found")
        or ("hidden" in classes.split() and not _SHOWN_ON_WIDE_SCREENS.search(classes))
        or _GONE.search(style)
        or (_FAINT.search(style) and not _REVEALED.search(style))
        or (_TINY.search(style) and not len(element))  # Children may set a size of their own.
    )
