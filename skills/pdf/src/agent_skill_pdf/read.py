"""The `read_pdf` skill."""

from agent_skills_core import Effect, ErrorKind, Example, File, Input, Output, SkillContext, SkillError, skill
from pydantic import Field, SecretStr

from ._document import Document
from ._selection import select_pages

# Examples run as tests, so this one brings its own file.
HELLO_PDF = """%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/Contents 4 0 R>> endobj
4 0 obj <</Length 34>> stream
BT /F1 12 Tf 72 72 Td (Hello)Tj ET
endstream endobj
trailer <</Root 1 0 R>>
"""


class PdfRequest(Input):
    """A PDF, and what to read from it."""

    file: File = Field(description="The PDF.")
    pages: list[int] | int | str | None = Field(
        default=None, description='Page numbers from 1, such as [1, 2], "1-3,7" or "10-". All pages if left out.'
    )
    password: SecretStr | None = Field(default=None, description="The password of a protected PDF.")
    tables: bool = Field(default=False, description="Also find the tables on each page.")
    offset: int = Field(default=0, ge=0, description="How many of the chosen pages to skip: the last next_offset.")
    limit: int = Field(default=500, ge=1, description="The most pages to return.")


class Page(Output):
    """What one page holds."""

    number: int = Field(description="The page's place in the file, from 1.")
    text: str = Field(description="All of its text, that of tables included.")
    has_text: bool = Field(description="False if the page has no text layer: it is blank, or a scan that needs OCR.")
    tables: list[list[list[str]]] = Field(description="Each table as rows of cells. Empty unless tables was set.")


class PdfContent(Output):
    """The pages that were read."""

    pages: list[Page] = Field(description="In the order asked for.")
    page_count: int = Field(description="How many pages the whole file has.")
    next_offset: int | None = Field(description="The offset from which to read on, or null at the end.")


@skill(
    effect=Effect.READ,
    timeout=120,
    tags=["pdf", "document", "table"],
    examples=[
        Example(
            input={"file": {"name": "hello.pdf", "text": HELLO_PDF}, "pages": "1", "tables": True},
            output={"pages": [{"number": 1, "text": "Hello"}], "next_offset": None},
        )
    ],
)
def read_pdf(request: PdfRequest, *, ctx: SkillContext) -> PdfContent:
    """Extract the text of a PDF document page by page and, if asked, its tables."""
    password = request.password.get_secret_value() if request.password else None
    with Document(request.file.name, request.file.read_bytes(), password) as document:
        chosen = select_pages(request.pages, document.page_count)
        end = request.offset + request.limit
        numbers = chosen[request.offset : end]
        pages: list[Page] = []
        for number in numbers:
            if ctx.remaining <= 0:
                message = f'Time ran out after {len(pages)} of {len(numbers)} pages. Ask for fewer with "limit".'
                raise SkillError(ErrorKind.TIMEOUT, message)
            text, tables = document.read(number, tables=request.tables)
            pages.append(Page(number=number, text=text, has_text=bool(text), tables=tables))
            ctx.progress(len(pages), len(numbers), f"page {number}")
    return PdfContent(pages=pages, page_count=document.page_count, next_offset=end if end < len(chosen) else None)
