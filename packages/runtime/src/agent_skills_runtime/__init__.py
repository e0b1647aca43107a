"""Discover installed skills and call them safely."""
