"""Checking a config, and bringing it into service on several servers."""
