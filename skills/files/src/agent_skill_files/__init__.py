"""Skills that read, list and write files under one folder."""

from agent_skills_core import Permissions

from agent_skill_files.listing import Entry, Listing, ListRequest, list_files
from agent_skill_files.read import Content, ReadRequest, read_file
from agent_skill_files.settings import FilesSettings
from agent_skill_files.write import WriteRequest, Written, write_file

__all__ = [
    "Content",
    "Entry",
    "FilesSettings",
    "ListRequest",
    "Listing",
    "ReadRequest",
    "WriteRequest",
    "Written",
    "list_files",
    "read_file",
    "write_file",
]

PERMISSIONS = Permissions(write=("{root}",))
