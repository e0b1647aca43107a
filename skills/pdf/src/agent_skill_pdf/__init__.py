"""A skill that reads the text and tables of a PDF."""

from agent_skills_core import Permissions

from .read import Page, PdfContent, PdfRequest, read_pdf

__all__ = ["Page", "PdfContent", "PdfRequest", "read_pdf"]

PERMISSIONS = Permissions()
