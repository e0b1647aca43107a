"""Slash commands: a line of chat becomes a call."""
