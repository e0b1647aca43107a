"""Skills that make HTTP requests, with credentials that the model never sees."""
