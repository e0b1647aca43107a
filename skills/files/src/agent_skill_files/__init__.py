"""Skills that read, list and write files under one folder."""
