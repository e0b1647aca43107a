"""Flows of skills: checked before they run, safe to kill, and able to spread over machines."""
