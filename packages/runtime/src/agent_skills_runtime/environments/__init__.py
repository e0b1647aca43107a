"""Environments of their own for packages with `install = "..."`. Nothing here runs a package's code."""
