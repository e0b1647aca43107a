"""Skills that read and write spreadsheets."""
