"""The places where a skill can run."""
