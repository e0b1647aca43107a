"""Decide whether a new schema or manifest breaks the users of the old one."""
