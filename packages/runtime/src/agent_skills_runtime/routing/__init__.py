"""Contracts: which skills implement each, and which of them answers a call."""
