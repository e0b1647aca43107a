"""The rules, shading and figures of a pdfium page."""

from collections import defaultdict
from collections.abc import Iterator
from ctypes import c_float, c_int, c_uint
from itertools import pairwise
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from ._geometry import SNAP, Box, Layout, Rule, Word, join_rules

_THIN = 3.2
# Shades are compared in pairs, and more than this of one colour are a picture.
_MOST_SHADES = 1000
_Point = tuple[float, float]
_Colour = tuple[int, ...]


def read_layout(page: pdfium.PdfPage, words: list[Word], upright: pdfium.PdfMatrix) -> Layout:
    """Put the page's words together with all that is drawn around them."""
    layout = Layout(words, [], [], [])
    shades: dict[_Colour, list[Box]] = defaultdict(list)
    objects = (raw.FPDFPage_GetObject(page.raw, i) for i in range(raw.FPDFPage_CountObjects(page.raw)))
    for item, kind, matrix in _graphics(objects, upright):
        if kind == raw.FPDF_PAGEOBJ_PATH:
            _add_path(item, matrix, layout, shades)
        else:
            _add_if_thin(Box(*matrix.on_rect(0, 0, 1, 1)), layout)
    for colour, boxes in shades.items():
        if min(colour) < 252:
            _add_shades(boxes, layout)
    layout.horizontals = join_rules(layout.horizontals)
    layout.verticals = join_rules(layout.verticals)
    return layout


def _graphics(objects: Iterator[Any], outer: pdfium.PdfMatrix) -> Iterator[tuple[Any, int, pdfium.PdfMatrix]]:
    own = raw.FS_MATRIX()
    for item in objects:
        kind = raw.FPDFPageObj_GetType(item)
        if kind == raw.FPDF_PAGEOBJ_TEXT or not raw.FPDFPageObj_GetMatrix(item, own):
            continue
        matrix = pdfium.PdfMatrix.from_raw(own).multiply(outer)
        if kind == raw.FPDF_PAGEOBJ_FORM:
            inner = [raw.FPDFFormObj_GetObject(item, i) for i in range(raw.FPDFFormObj_CountObjects(item))]
            yield from _graphics(iter(inner), matrix)
        else:
            yield item, kind, matrix


def _add_path(path: Any, matrix: pdfium.PdfMatrix, layout: Layout, shades: dict[_Colour, list[Box]]) -> None:
    filled, stroked = c_int(), c_int()
    raw.FPDFPath_GetDrawMode(path, filled, stroked)
    for points in _outlines(path, matrix):
        xs, ys = zip(*points, strict=True)
        box = Box(min(xs), min(ys), max(xs), max(ys))
        if _add_if_thin(box, layout):
            continue
        sides = [Box(min(a, c), min(b, d), max(a, c), max(b, d)) for (a, b), (c, d) in pairwise(points)]
        sloped = sum(side.width + side.height for side in sides if min(side.width, side.height) > 0.8)
        # Rounded corners are a small part of a frame's outline.
        if sloped > 0.3 * (box.width + box.height):
            layout.figures.append(box)
            continue
        if stroked.value:
            for side in sides:
                _add_if_thin(side, layout)
        if filled.value:
            channels = [c_uint() for _ in "rgba"]
            raw.FPDFPageObj_GetFillColor(path, *channels)
            shades[tuple(channel.value for channel in channels[:3])].append(box)


def _outlines(path: Any, matrix: pdfium.PdfMatrix) -> Iterator[list[_Point]]:
    x, y = c_float(), c_float()
    points: list[_Point] = []
    for index in range(raw.FPDFPath_CountSegments(path)):
        segment = raw.FPDFPath_GetPathSegment(path, index)
        if points and raw.FPDFPathSegment_GetType(segment) == raw.FPDF_SEGMENT_MOVETO:
            yield points
            points = []
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        points.append(matrix.on_point(x.value, y.value))
    if points:
        yield points


def _add_if_thin(box: Box, layout: Layout) -> bool:
    width, height = box.width, box.height
    if height <= _THIN and width >= height:
        layout.horizontals.append(Rule(box.y, box.left, box.right))
    elif width <= _THIN:
        layout.verticals.append(Rule(box.x, box.top, box.bottom))
    return min(width, height) <= _THIN


def _add_shades(boxes: list[Box], layout: Layout) -> None:
    """The top and bottom of a shaded area part rows as rules do."""
    areas: list[Box] = []
    for box in sorted(boxes, key=lambda box: -box.width * box.height)[:_MOST_SHADES]:
        # Word processors shade each line of text again, inside its shaded cell.
        if not any(area.top - 1 < box.top and box.bottom < area.bottom + 1 and area.holds(box) for area in areas):
            areas.append(box)
    for area in areas:
        stack = [other for other in areas if other.left <= area.x <= other.right and other is not area]
        for y, beyond in ((area.top, area.top - 0.3), (area.bottom, area.bottom + 0.3)):
            if not any(other.top < beyond < other.bottom for other in stack):
                layout.horizontals.append(Rule(y, area.left, area.right))
    # Bars of one colour are equally thick, start from one axis, and differ in length.
    bars: dict[tuple[str, int, int], dict[int, Box]] = defaultdict(dict)
    for area in areas:
        bars["standing", round(area.bottom), round(area.width)][round(area.height / SNAP)] = area
        bars["lying", round(area.left), round(area.height)][round(area.width / SNAP)] = area
    layout.figures += [bar for series in bars.values() if len(series) >= 4 for bar in series.values()]
