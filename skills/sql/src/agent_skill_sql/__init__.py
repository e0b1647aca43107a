"""Skills that query PostgreSQL and SQLite."""
