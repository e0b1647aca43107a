"""Versions as checked promises: the plan, the contract gate, the release and its publication."""
