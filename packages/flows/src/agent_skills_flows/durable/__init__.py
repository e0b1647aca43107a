"""Durable runs: what is recorded, who may drive a run, and how it goes on after a crash."""
