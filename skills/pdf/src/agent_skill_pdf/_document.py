"""An open PDF that is safe to use while other threads read theirs."""

import threading
from contextlib import closing
from typing import Self

import pypdfium2 as pdfium
import pypdfium2.raw as raw
from agent_skills_core import ErrorKind, SkillError

from ._drawing import read_layout
from ._tables import Table, find_tables
from ._words import LINE_END_HYPHEN, read_words

# pdfium keeps process-wide state, so even two different documents must take turns. The lock is held for one page at
# a time, and every object is closed under it, since the garbage collector would close it from any thread.
_PDFIUM = threading.Lock()


class Document:
    """A context manager over the pages of one PDF."""

    def __init__(self, name: str, data: bytes, password: str | None) -> None:
        self._name = name
        with _PDFIUM:
            try:
                self._pdf = _open(data, password)
            except pdfium.PdfiumError as error:
                raise SkillError(ErrorKind.INVALID_INPUT, f"{name} {_cause(error, data, password)}") from error
            self.page_count = len(self._pdf)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with _PDFIUM:
            self._pdf.close()

    def read(self, number: int, *, tables: bool) -> tuple[str, list[Table]]:
        """The text of the page with this number (from 1) and, if asked for, its tables."""
        try:
            with _PDFIUM, closing(self._pdf[number - 1]) as page, closing(page.get_textpage()) as text_page:
                text = text_page.get_text_range(errors="replace")
                layout = read_layout(page, *read_words(text_page)) if tables and text else None
        except pdfium.PdfiumError as error:
            message = f'Page {number} of {self._name} is damaged. Leave it out with "pages" to read the others.'
            raise SkillError(ErrorKind.INVALID_INPUT, message) from error
        text = LINE_END_HYPHEN.sub("-\n", text.replace("\r\n", "\n")).strip()
        return text, find_tables(layout) if layout else []


def _open(data: bytes, password: str | None) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(data, password=password)
    except pdfium.PdfiumError as error:
        if not password or error.err_code != raw.FPDF_ERR_PASSWORD:
            raise
        # A file that only restricts printing or editing opens with no password, but not with a wrong one.
        return pdfium.PdfDocument(data)


def _cause(error: pdfium.PdfiumError, data: bytes, password: str | None) -> str:
    if not data:
        return "is empty. Send the PDF's bytes."
    if b"%PDF-" not in data[:1029]:
        return "is not a PDF: it does not start with %PDF-. Convert it, or use a skill for its format."
    if error.err_code == raw.FPDF_ERR_PASSWORD:
        if password:
            return 'does not open with this password. Check "password".'
        return 'is protected. Give its password in "password".'
    if error.err_code == raw.FPDF_ERR_SECURITY:
        return "is locked by a certificate or a rights manager, which is not supported. Save an unlocked copy."
    return "is damaged, cut short or has no pages. Download or export it again."
