"""Signatures: what is signed, the envelope that says so, and what a host accepts."""
