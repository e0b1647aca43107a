import random

import pytest
from reportlab.platypus import Table

ROWS = [["Region", "Sales", "Share"], ["North", "1,200", "12.5%"], ["South", "950", "9.9%"], ["West", "75", "0.8%"]]
GRID = ("GRID", (0, 0), (-1, -1), 0.5, "black")


@pytest.fixture
def tables(read, pdf):
    async def find(draw):
        return (await read(pdf(draw), tables=True)).pages[0].tables

    return find


def put(canvas, rows, xs=(72, 220, 300, 380, 460), top=700, pitch=12):
    for index, row in enumerate(rows):
        for x, cell in zip(xs, row, strict=False):
            canvas.drawString(x, top - pitch * index, cell)


def flow(rows, *style, y=400, **options):
    def draw(canvas):
        table = Table(rows, style=list(style), **options)
        table.wrapOn(canvas, 500, 700)
        table.drawOn(canvas, 72, y)

    return draw


@pytest.mark.parametrize("layout", ["single", "two_columns", "rotated"])
async def test_every_style_is_read_among_prose_lists_and_charts(read, reports, layout):
    for seed, style in enumerate(reports.STYLES):
        data, truth = reports.report(seed, pages=2, style=style, layout=layout)
        found = [page.tables for page in (await read(data, tables=True)).pages]
        assert reports.f1(found, truth) > 0.9, style


async def test_prose_lists_and_charts_are_not_tables(read, reports):
    result = await read(reports.report(5, pages=12, tables=False)[0], tables=True)
    assert [page.tables for page in result.pages] == [[]] * 12


async def test_tables_are_found_only_when_asked_for(read, pdf):
    assert (await read(pdf(flow(ROWS, GRID)))).pages[0].tables == []


@pytest.mark.parametrize("angle", [0, 90, 180, 270])
async def test_table_in_a_turned_and_scaled_form(tables, angle):
    def draw(canvas):
        canvas.beginForm("table")
        flow(ROWS, GRID, y=20)(canvas)
        canvas.endForm()
        canvas.translate(300, 400)
        canvas.rotate(angle)
        canvas.scale(0.8, 0.8)
        canvas.doForm("table")

    assert await tables(draw) == [ROWS]


async def test_spanning_cells_stand_in_their_first_slot(tables):
    rows = [["Kind of\nplace", "People", ""], ["", "Men", "Women"], ["Town", "1", "2"], ["Farm", "3", "4"]]
    spans = [("SPAN", (0, 0), (0, 1)), ("SPAN", (1, 0), (2, 0)), ("ALIGN", (0, 0), (-1, -1), "CENTER")]
    assert await tables(flow(rows, GRID, *spans)) == [[["Kind of place", "People", ""], *rows[1:]]]


async def test_title_and_source_inside_the_frame_are_left_out(tables):
    rows = [["Table 2. Sales", "", ""], *ROWS, ["Source: a survey", "", ""]]
    assert await tables(flow(rows, GRID, ("SPAN", (0, 0), (-1, 0)), ("SPAN", (0, -1), (-1, -1)))) == [ROWS]


async def test_vertical_rules_in_the_header_alone(tables):
    style = [("GRID", (0, 0), (-1, 0), 0.5, "black"), ("LINEBELOW", (0, -1), (-1, -1), 0.5, "black")]
    assert await tables(flow(ROWS, *style)) == [ROWS]


async def test_vertical_rules_broken_by_a_section_row(tables):
    rows = [*ROWS, ["Abroad", "", ""], *ROWS[1:]]
    style = [("LINEBELOW", (0, 0), (-1, -1), 0.5, "black"), ("LINEABOVE", (0, 0), (-1, 0), 0.5, "black")]
    style += [("LINEAFTER", (0, first), (1, last), 0.5, "black") for first, last in ((0, 3), (5, 7))]
    assert await tables(flow(rows, *style)) == [rows]


async def test_one_vertical_rule_among_several_columns(tables):
    style = [("LINEAFTER", (0, 0), (0, -1), 0.5, "black"), ("LINEBELOW", (0, 0), (-1, 0), 0.5, "black")]
    assert await tables(flow(ROWS, *style)) == [ROWS]


async def test_statistical_table_with_leaders_sections_and_footnotes(tables):
    def draw(canvas):
        put(canvas, [["Table 4. Enrolment by age"]], top=730)
        for y in (722, 684, 586):
            canvas.line(70, y, 500, y)
        for x, heading in ((220, "Public"), (380, "Private")):
            canvas.drawCentredString(x + 55, 712, heading)
            canvas.line(x - 2, 708, x + 112, 708)
        put(
            canvas,
            [["", "Number of", "", "Number of"], ["Group", "pupils", "Cost", "pupils", "Cost"]],
            pitch=10,
            top=699,
        )
        body = [
            ["Total " + "." * 40, "1,000", "$   12", "500", "$   9"],
            ["Age"],
            ["  Under 5 " + ". " * 18, "400", "3", "†", "2"],
            ["  5 and over, including those who"],
            ["    left school early" + "." * 20, "600", "9", "500", "7"],
            ["Sex"],
            ["  Male" + "." * 40, "480", "(5)", "260", "4"],
        ]
        put(canvas, body, top=666)
        put(canvas, [["†", "Not applicable to this group."], ["1", "Counts are rounded to tens."]], (72, 86), top=575)

    assert await tables(draw) == [
        [
            ["", "Public", "", "Private", ""],
            ["Group", "Number of pupils", "Cost", "Number of pupils", "Cost"],
            ["Total", "1,000", "$ 12", "500", "$ 9"],
            ["Age", "", "", "", ""],
            ["Under 5", "400", "3", "†", "2"],
            ["5 and over, including those who left school early", "600", "9", "500", "7"],
            ["Sex", "", "", "", ""],
            ["Male", "480", "(5)", "260", "4"],
        ]
    ]


async def test_typewritten_table(tables):
    def draw(canvas):
        canvas.setFont("Courier", 9)
        lines = ["{:<10}{:>8}{:>8}".format(*row) for row in ROWS]
        put(canvas, [[line] for line in ["-" * 26, lines[0], "-" * 26, *lines[1:], "-" * 26]])

    assert await tables(draw) == [ROWS]


async def test_cells_reached_by_letter_spacing(tables):
    def draw(canvas):
        for index, label in enumerate(["One", "Two", "Six"]):
            canvas.drawString(72, 700 - 12 * index, label)
            canvas.drawString(150, 700 - 12 * index, f"7{index}", charSpace=40)

    assert await tables(draw) == [[["One", "7", "0"], ["Two", "7", "1"], ["Six", "7", "2"]]]


async def test_watermark_stays_out_and_upright_headings_come_in(tables):
    def draw(canvas):
        flow([["Region", "", "Share"], *ROWS[1:]], GRID, colWidths=60, rowHeights=[60, 20, 20, 20])(canvas)
        for angle, x, y, text in ((90, 160, 465, "Net sales"), (45, 100, 410, "DRAFT")):
            canvas.saveState()
            canvas.translate(x, y)
            canvas.rotate(angle)
            canvas.drawString(0, 0, text)
            canvas.restoreState()

    assert await tables(draw) == [[["Region", "Net sales", "Share"], *ROWS[1:]]]


async def test_stacked_tables_stay_apart(tables):
    assert await tables(lambda canvas: put(canvas, [*ROWS, ["Last year"], *ROWS])) == [ROWS, ROWS]


async def test_table_inside_a_page_border(tables):
    def draw(canvas):
        canvas.rect(30, 30, 535, 780)
        canvas.roundRect(60, 640, 400, 90, 8)
        put(canvas, ROWS)

    assert await tables(draw) == [ROWS]


async def test_shaded_cells_with_wrapped_text_and_no_rules(tables):
    rows = [
        ["Body", "Task"],
        ["Council", "Sets the budget\nMeets in May"],
        ["Board", "Hires staff"],
        ["Court", "Audits"],
    ]
    shade = ("ROWBACKGROUNDS", (0, 0), (-1, -1), ["lightblue", "lightgrey"])
    expected = [[cell.replace("\n", " ") for cell in row] for row in rows]
    assert await tables(flow(rows, shade, ("VALIGN", (0, 0), (-1, -1), "MIDDLE"))) == [expected]


async def test_ruled_rows_of_long_text_with_centred_labels(tables):
    rows = [
        ["Body", "Task"],
        *([name, "Sets the yearly budget and\nreports on it in the spring"] for name in ("Council", "Board", "Court")),
    ]
    style = [("LINEBELOW", (0, 0), (-1, -1), 0.5, "black"), ("VALIGN", (0, 0), (-1, -1), "MIDDLE")]
    assert await tables(flow(rows, *style)) == [[[cell.replace("\n", " ") for cell in row] for row in rows]]


@pytest.mark.parametrize(
    "rows",
    [
        [[f"{title} " + ". " * 20, str(3 * i + 1)] for i, title in enumerate(["Aims", "Method", "Results", "Outlook"])],
        [[f"{name} = read()", "# one more"] for name in "abcde"],
        [["•", item] for item in ("Apples", "Pears", "Plums", "Figs")],
    ],
    ids=["contents", "code", "list"],
)
async def test_other_aligned_text_is_not_a_table(tables, rows):
    assert await tables(lambda canvas: put(canvas, rows)) == []


async def test_any_scatter_of_words_and_lines_gives_rectangular_tables(read, pdf):
    rng = random.Random(7)

    def draw(canvas):
        for _ in range(rng.randint(1, 150)):
            canvas.setFontSize(rng.choice([0, 6, 9, 9, 9, 14]))
            text = rng.choice(
                ["12", "3.5", "Total", "of the", "....", ".", "$", "------", "•", "a) b c d e f", "Table 1"]
            )
            canvas.drawString(rng.randrange(50, 400, 35), rng.randrange(500, 700, rng.choice([3, 12])), text)
        for _ in range(rng.choice([0, 3, 12])):
            canvas.rect(
                rng.randrange(45, 400, 35),
                rng.randrange(497, 700, 12),
                rng.choice([0, 70, 300]),
                rng.choice([0, 24, 96]),
            )

    found = [table for page in (await read(pdf(*[draw] * 80), tables=True)).pages for table in page.tables]
    assert found
    assert all(len({len(row) for row in table}) == 1 and all(map(any, table)) for table in found)


async def test_rule_over_a_sum_does_not_join_the_labels(tables):
    style = [("BOX", (0, 0), (-1, -1), 0.5, "black"), ("LINEAFTER", (0, 0), (-1, -1), 0.5, "black")]
    style += [("LINEBELOW", (0, 0), (-1, 0), 0.5, "black"), ("LINEABOVE", (1, -1), (-1, -1), 0.5, "black")]
    assert await tables(flow(ROWS, *style, ("BOTTOMPADDING", (0, 0), (-1, -1), 0), rowHeights=13)) == [ROWS]


async def test_page_of_ruled_columns_of_prose_is_not_a_table(tables):
    def draw(canvas):
        canvas.grid([60, 300, 540], [100, 400, 720])
        put(canvas, [["the members of the council met again to talk of it"] * 2] * 50, xs=(72, 310))

    assert await tables(draw) == []


async def test_long_section_heading_is_not_the_start_of_a_label(tables):
    rows = [ROWS[0], ["Regions on the mainland only", "", ""], *ROWS[1:]]
    shown = [*rows[:2], *([f"   {label}", *cells] for label, *cells in rows[2:])]
    assert await tables(lambda canvas: put(canvas, shown)) == [rows]
