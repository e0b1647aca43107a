"""A skill that sends a message to a Lark group."""
