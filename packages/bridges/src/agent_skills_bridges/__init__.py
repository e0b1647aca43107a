"""Bridges between skills and other ecosystems."""
