"""What processes share: in the state folder, or with `database` in PostgreSQL."""
