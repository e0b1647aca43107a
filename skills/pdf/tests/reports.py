"""Seeded reports whose tables are known, and the score of an extraction. The benchmark uses them too."""

import io
import random
from collections import Counter
from itertools import pairwise

from reportlab.graphics.charts.barcharts import VerticalBarChart
from reportlab.graphics.charts.linecharts import HorizontalLineChart
from reportlab.graphics.shapes import Drawing
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase.pdfmetrics import stringWidth
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Frame, Paragraph, Spacer, Table

STYLES = ["grid", "open_sides", "columns_only", "rows_only", "booktabs", "shaded", "boxed", "bare"]
LAYOUTS = ["single", "two_columns", "rotated"]
WORDS = """the of and in to for public regional annual survey income school health energy transport market growth share
programme member states total services production research employment water rural students support costs""".split()  # noqa: SIM905


def phrase(rng, low, high):
    return " ".join([*rng.choices(WORDS, k=rng.randint(low, high) - 1), rng.choice(WORDS[6:])]).capitalize()


def prose(rng, font, sentences=5):
    style = ParagraphStyle("", fontName=font, fontSize=10, leading=12, spaceAfter=8, alignment=rng.choice([0, 4]))
    return Paragraph(" ".join(phrase(rng, 8, 16) + "." for _ in range(sentences)), style)


def bullets(rng, font):
    style = ParagraphStyle("", fontName=font, fontSize=10, leading=12, leftIndent=28, spaceAfter=2)
    marks = rng.choice([["•"] * 4, ["1.", "2.", "3.", "4."], ["(a)", "(b)", "(c)", "(d)"]])
    return [Paragraph(phrase(rng, 3, 14), style, bulletText=mark) for mark in marks]


def chart(rng, width):
    plot = rng.choice([VerticalBarChart, HorizontalLineChart])()
    plot.x, plot.y, plot.width, plot.height = 30, 20, width - 40, 90
    plot.data = [[rng.randint(5, 90) for _ in range(6)] for _ in range(2)]
    plot.categoryAxis.categoryNames = [str(year) for year in range(2005, 2011)]
    plot.valueAxis.visibleGrid, plot.categoryAxis.visibleGrid = True, rng.random() < 0.5
    setattr(plot, "barLabelFormat" if isinstance(plot, VerticalBarChart) else "lineLabelFormat", "%d")
    return Drawing(width, 125, plot)


def table(rng, style, font, width):
    """A flowable, and the rows that a reader should get from it."""
    wordy = width > 300 and rng.random() < 0.25
    count = 2 if wordy or width < 300 else rng.choice([2, 3, 4, 6])
    size, pad = rng.choice([7, 8, 9]), rng.choice([1, 2, 3])
    rows = [[phrase(rng, 1, 1), *(phrase(rng, 1, 2) for _ in range(count))]]
    commands = [("FONT", (0, 0), (-1, -1), font, size, size + 1), ("VALIGN", (0, 0), (-1, -1), "TOP")]
    commands += [(side, (0, 0), (-1, -1), pad) for side in ("TOPPADDING", "BOTTOMPADDING")]
    if count in (4, 6) and rng.random() < 0.6:
        half = count // 2
        rows.insert(0, ["", phrase(rng, 1, 2), *[""] * (half - 1), phrase(rng, 1, 2), *[""] * (half - 1)])
        commands += [("SPAN", (1, 0), (half, 0)), ("SPAN", (half + 1, 0), (-1, 0))]
    head = len(rows)
    forms = rng.choices(["{:,.0f}", "{:.1f}", "{:.1f}%", "${:,.0f}"], k=count)
    for _ in range(rng.randint(4, 6 if wordy else 10)):
        cells = [phrase(rng, 2, 12) if wordy else form.format(10 ** rng.uniform(0, 4)) for form in forms]
        if count > 2 and rng.random() < 0.2:
            cells[rng.randrange(count)] = rng.choice(["", "–", "n/a"])
        rows.append([phrase(rng, 1, rng.choice([2, 3, 7])), *cells])
    commands.append(("VALIGN", (0, 0), (-1, head - 1), "BOTTOM"))
    if not wordy:
        commands += [("ALIGN", (1, 0), (-1, -1), rng.choice(["RIGHT", "CENTER"]))]
        commands += [("VALIGN", (1, head), (-1, -1), rng.choice(["TOP", "MIDDLE", "BOTTOM"]))]
    if head == 2:
        commands.append(("ALIGN", (1, 0), (-1, 0), "CENTER"))
    widths = [110, *[min(160 if wordy else 80, (width - 110) / count)] * count]
    shown = [[wrap(cell, font, size, w - 12) for cell, w in zip(row, widths, strict=True)] for row in rows]
    shown[: head - 1] = rows[: head - 1]
    return Table(shown, widths, style=commands + rules(style, head)), rows


def wrap(text, font, size, width):
    lines = [""]
    for word in text.split():
        if lines[-1] and stringWidth(f"{lines[-1]} {word}", font, size) > width:
            lines.append("")
        lines[-1] = f"{lines[-1]} {word}".strip()
    return "\n".join(lines)


def rules(style, head):
    def line(kind, first=(0, 0), last=(-1, -1)):
        return (kind, first, last, 0.5, "black")

    under_head = line("LINEBELOW", (0, head - 1), (-1, head - 1))
    ends = [line("LINEABOVE", last=(-1, 0)), line("LINEBELOW", (0, -1))]
    return {
        "grid": [line("GRID")],
        "open_sides": [line("INNERGRID"), *ends],
        "columns_only": [line("GRID", last=(-1, head - 1)), line("BOX"), line("LINEAFTER")],
        "rows_only": [line("LINEBELOW"), *ends],
        "booktabs": [under_head, *ends],
        "shaded": [("ROWBACKGROUNDS", (0, head - 1), (-1, -1), ["lightgrey", None])],
        "boxed": [line("BOX"), under_head],
        "bare": [],
    }[style]


class ThinRectangles(Canvas):
    """Draws rules the way word processors do."""

    def line(self, x1, y1, x2, y2):
        self.rect(min(x1, x2), min(y1, y2), abs(x2 - x1) + 0.5, abs(y2 - y1) + 0.5, stroke=0, fill=1)


def report(seed, pages=1, style=None, layout=None, tables=True):
    """A PDF, and for each page the list of its tables."""
    rng, out, truth = random.Random(seed), io.BytesIO(), []
    canvas = rng.choice([Canvas, ThinRectangles])(out, pagesize=(595, 842))
    for number in range(1, pages + 1):
        font, shape = rng.choice(["Helvetica", "Times-Roman"]), layout or rng.choice(["single", *LAYOUTS])
        canvas.setFont(font, 8)
        canvas.drawString(50, 815, "Annual report")
        canvas.drawRightString(545, 815, str(number))
        frames = [(50, 40, 235, 750), (310, 40, 235, 750)] if shape == "two_columns" else [(50, 40, 495, 750)]
        if shape == "rotated":
            canvas.transform(0, 1, -1, 0, 595, 0)
            frames = [(50, 30, 700, 540)]
        truth.append([])
        for index, place in enumerate(frames):
            story = [prose(rng, font, rng.randint(3, 6))]
            if tables and index == 0:
                flowable, rows = table(rng, style or rng.choice(STYLES), font, place[2])
                caption = ParagraphStyle("", fontName=font, spaceAfter=6)
                story += [Paragraph(f"Table {number}. {phrase(rng, 2, 4)}", caption), flowable, Spacer(0, 14)]
                truth[-1].append(rows)
            story += [prose(rng, font), *bullets(rng, font), chart(rng, place[2]), prose(rng, font, 8)]
            Frame(*place, 0, 0, 0, 0).addFromList(story, canvas)
        canvas.showPage()
    canvas.save()
    return out.getvalue(), truth


def adjacencies(tables):
    """Each filled cell with the next filled one to its right, and the next below."""
    pairs = Counter()
    for rows in tables:
        for direction, lines in (("right", rows), ("down", zip(*rows, strict=True))):
            for line in lines:
                cells = ["".join(cell.split()) for cell in line if cell and cell.strip()]
                pairs.update((direction, *pair) for pair in pairwise(cells))
    return pairs


def f1(found, truth):
    """Cell-adjacency F1 over pages, each a list of tables."""
    right = total = 0
    for ours, theirs in zip(map(adjacencies, found), map(adjacencies, truth), strict=True):
        right += (ours & theirs).total()
        total += ours.total() + theirs.total()
    return 2 * right / total if total else 1.0
