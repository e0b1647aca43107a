"""Skills that read and write spreadsheets."""

from agent_skills_core import Permissions

from .read import SheetContent, SheetRequest, read_sheet
from .write import Sheet, Workbook, WrittenFile, write_sheet

__all__ = ["Sheet", "SheetContent", "SheetRequest", "Workbook", "WrittenFile", "read_sheet", "write_sheet"]

PERMISSIONS = Permissions()
