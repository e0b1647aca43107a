"""A skill that fetches the main text of a web page."""
