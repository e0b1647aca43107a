"""The one error that `skill-repo` reports."""


class RepoError(Exception):
    """Something the user can put right. It is printed with no traceback, and the exit code is 1."""
