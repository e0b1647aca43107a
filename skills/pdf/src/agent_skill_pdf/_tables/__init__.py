"""Finds tables among the words and rules of a page. Nothing here touches pdfium."""

from .cells import Table
from .page import find_tables

__all__ = ["Table", "find_tables"]
