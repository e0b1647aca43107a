"""The words of a pdfium page, with their places."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from ctypes import c_double
from typing import NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from ._geometry import Box, Word

# What pdfium puts in place of a hyphen that ends a line.
LINE_END_HYPHEN = re.compile("[\x02\ufffe]")


class _Run(NamedTuple):
    """A word in the page's own coordinates."""

    text: str
    corners: tuple[float, float, float, float]
    origin: tuple[float, float]
    size: float
    quarter: int


def read_words(text_page: pdfium.PdfTextPage) -> tuple[list[Word], pdfium.PdfMatrix]:
    """The words, and the matrix that turns the page so that most of them are upright."""
    runs = list(_runs(text_page))
    votes = Counter(run.quarter for run in runs)
    quarter = max(range(4), key=votes.__getitem__)
    cos, sin = [(1, 0), (0, 1), (-1, 0), (0, -1)][quarter]
    upright = pdfium.PdfMatrix(cos, sin, sin, -cos)
    words = []
    for run in runs:
        box = Box(*upright.on_rect(*run.corners))
        turned = run.quarter != quarter
        # Fonts lie about their ascent, so heights come from the baseline and the size.
        size, extent = run.size, box.width if turned else box.height
        if not extent / 3 < size < extent * 2.5:
            size = max(extent, 1)
        if not turned:
            baseline = upright.on_point(*run.origin)[1]
            box.top, box.bottom = baseline - 0.8 * size, baseline + 0.2 * size
        words.append(Word(box.left, box.top, box.right, box.bottom, run.text, size, turned))
    return words, upright


def _runs(text_page: pdfium.PdfTextPage) -> Iterator[_Run]:
    handle, matrix, x, y = text_page.raw, raw.FS_MATRIX(), c_double(), c_double()
    for index, text, corners in _touching_characters(text_page):
        raw.FPDFText_GetMatrix(handle, index, matrix)
        size = raw.FPDFText_GetFontSize(handle, index) * math.hypot(matrix.c, matrix.d)
        turns = math.atan2(matrix.b, matrix.a) / (math.pi / 2) + (2 if size < 0 else 0)
        # Slanting text is a watermark or a chart's label.
        if math.isfinite(turns + sum(corners)) and abs(turns - round(turns)) < 0.1:
            raw.FPDFText_GetCharOrigin(handle, index, x, y)
            if not text.isascii() or "\x02" in text:
                text = LINE_END_HYPHEN.sub("-", text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            yield _Run(text, corners, (x.value, y.value), abs(size), round(turns) % 4)


def _touching_characters(
    text_page: pdfium.PdfTextPage,
) -> Iterator[tuple[int, str, tuple[float, float, float, float]]]:
    """Split at spaces, and at gaps too: some writers reach the next cell by letter spacing alone."""
    handle, box = text_page.raw, raw.FS_RECTF()
    first, text = 0, ""
    left = bottom = right = top = 0.0
    for index in range(text_page.count_chars()):
        character = chr(min(raw.FPDFText_GetUnicode(handle, index), 0x10FFFF) or 0xFFFD)
        if character.isspace():
            if text:
                yield first, text, (left, bottom, right, top)
            text = ""
            continue
        raw.FPDFText_GetLooseCharBox(handle, index, box)
        x0, y0, x1, y1 = box.left, box.bottom, box.right, box.top
        reach = 0.3 * (y1 - y0)
        if text and x0 - right < reach and left - x1 < reach and y0 - top < 0.1 and bottom - y1 < 0.1:
            text += character
            left, bottom, right, top = min(left, x0), min(bottom, y0), max(right, x1), max(top, y1)
        else:
            if text:
                yield first, text, (left, bottom, right, top)
            first, text, left, bottom, right, top = index, character, x0, y0, x1, y1
    if text:
        yield first, text, (left, bottom, right, top)
