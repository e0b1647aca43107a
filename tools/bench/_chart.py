"""A dot chart in SVG: one panel for each input, one row for each interface, on a shared logarithmic scale."""

from collections.abc import Mapping
from html import escape
from math import log10

Figures = Mapping[str, Mapping[str, Mapping[str, float]]]
"""Microseconds, by input, interface and contender."""

MARKS = {
    "Ours": '<circle r="4.5" fill="#0969da"/>',
    "MCP SDK": '<rect x="-4.5" y="-4.5" width="9" height="9" fill="none" stroke="#bc4c00" stroke-width="1.8"/>',
    "fastmcp": '<path d="M0-5.5 5.5 4.5H-5.5Z" fill="#8250df"/>',
    "LangGraph": '<path d="M0-6 6 0 0 6-6 0Z" fill="#1a7f37"/>',
    "Floor": '<rect x="-1" y="-8" width="2" height="16" fill="#24292f"/>',
}
TICKS = ("1 µs", "10", "100", "1 ms", "10", "100", "1 s")
LEFT, WIDTH, GAP, ROW, DECADES = 175, 320, 35, 22, 6.4


def chart(figures: Figures) -> str:
    rows = list(next(iter(figures.values())))
    panel = ROW * len(rows) + 65
    parts = [_text(15, 26, "CPU time for one call. Further left is faster.", 'font-size="15" font-weight="bold"')]
    for place, (name, mark) in enumerate(MARKS.items()):
        parts += [_at(LEFT + 110 * place, 50, mark), _text(LEFT + 110 * place + 12, 54, name)]
    for place, (title, costs) in enumerate(figures.items()):
        left, top = LEFT + place % 2 * (WIDTH + GAP), 95 + place // 2 * panel
        parts.append(_text(left, top - 8, title, 'font-weight="bold"'))
        for power, label in enumerate(TICKS):
            x = left + power / DECADES * WIDTH
            parts.append(f'<path d="M{x:.1f} {top}v{ROW * len(rows)}" stroke="#d8dee4"/>')
            parts.append(_text(x, top + ROW * len(rows) + 15, label, 'text-anchor="middle" fill="#57606a"'))
        for number, row in enumerate(rows):
            y = top + ROW * (number + 0.5)
            parts.append(f'<path d="M{left} {y}h{WIDTH}" stroke="#eaeef2"/>')
            if left == LEFT:
                parts.append(_text(left - 12, y + 4, row, 'text-anchor="end"'))
            parts += [
                _at(left + log10(cost) / DECADES * WIDTH, y, MARKS[who])
                for who, cost in reversed([*costs[row].items()])
            ]
    size = f'viewBox="0 0 {LEFT + 2 * WIDTH + GAP + 20} {65 + (len(figures) + 1) // 2 * panel}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([head, '<rect width="100%" height="100%" fill="#fff"/>', *parts, "</svg>\n"])


def _at(x: float, y: float, mark: str) -> str:
    return f'<g transform="translate({x:.1f} {y:g})">{mark}</g>'


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:g}" {style}>{escape(text)}</text>'
