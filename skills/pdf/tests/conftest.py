import io
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest
from agent_skill_pdf import read_pdf
from agent_skills_core import File
from agent_skills_core.testing import Harness
from reportlab.pdfgen.canvas import Canvas


@pytest.fixture(scope="session")
def reports():
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("reports.py"))))


@pytest.fixture
async def read():
    async with Harness(read_pdf, timeout=600) as harness:

        async def call(data, **arguments):
            return await harness.call({"file": File.from_bytes("report.pdf", data), **arguments})

        call.progress = harness.progress
        yield call


@pytest.fixture
def pdf():
    """Make a PDF with a page for each argument: a line of text, or a function that draws."""

    def make(*pages, **options):
        out = io.BytesIO()
        canvas = Canvas(out, **options)
        for page in pages:
            canvas.setFont("Helvetica", 9)
            page(canvas) if callable(page) else canvas.drawString(72, 720, page)
            canvas.showPage()
        canvas.save()
        return out.getvalue()

    return make
