"""A skill that sends email over SMTP."""
