"""A skill that sends a message to a Slack channel."""
