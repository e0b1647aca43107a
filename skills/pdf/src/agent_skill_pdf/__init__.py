"""A skill that reads the text and tables of a PDF."""
